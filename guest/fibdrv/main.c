// SPDX-License-Identifier: MIT
/*
 * fib, the client of /dev/fibonacci. It takes many commands, since processes are slow in a guest.
 */
#include <err.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>

#include "fib.h"

static const char usage[] =
	"usage: fib COMMAND [NAME=VALUE | ARGUMENT]...\n"
	"  print LIST      F(k) for each k\n"
	"  multiply NxM    awkward operands of N and M limbs, through every multiplier\n"
	"  decimal LIST    awkward numbers of each length in limbs, as digits\n"
	"  measure LIST    timings of F(k), or of NxM, as JSON lines\n"
	"  race READS      two threads read through a file each; counts wrong values\n"
	"  buffers LIST    reads F(k) into short and bad buffers\n"
	"  ioctls LIMBS    calls each ioctl with bad lengths and pointers\n"
	"  faults LIST     fails each allocation and copy of a read of F(k) in turn\n"
	"  kill CALL       kills a child in the middle of K, NxM or digits:LIMBS\n"
	"A LIST is N, N..M, random:SEED:COUNT:MAX, limbs:N..M or halves:N..M.\n"
	"NAME=VALUE holds for the arguments after it. NAME is a setting of the driver,\n"
	"or, for measure, rounds=N, mlock=on|off or faults=on|off.\n";

static const struct command {
	const char *name;
	number_fn *for_number;
	word_fn *for_word;
} commands[] = {
	{ "print", .for_number = print_value },
	{ "multiply", .for_word = print_products },
	{ "decimal", .for_number = print_decimals },
	{ "measure", .for_word = measure },
	{ "race", .for_word = race },
	{ "buffers", .for_number = probe_buffers },
	{ "ioctls", .for_word = probe_ioctls },
	{ "faults", .for_number = probe_faults },
	{ "kill", .for_word = probe_kill },
};

static const struct command *find_command(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(commands[i].name, name))
			return &commands[i];
	return NULL;
}

int main(int argc, char **argv)
{
	const struct command *command = argc > 2 ? find_command(argv[1]) : NULL;
	struct client client = { .rounds = 1 };
	static char output[1 << 16];

	if (!command) {
		fputs(usage, stderr);
		return 2;
	}
	setvbuf(stdout, output, _IOFBF, sizeof(output));

	client.fd = open_device();
	if (ioctl(client.fd, FIB_IOC_GET, &client.settings))
		err(1, "cannot get the settings");

	for (char **word = argv + 2; *word; word++) {
		char *equals = strchr(*word, '=');

		if (equals) {
			*equals = '\0';
			set_option(&client, *word, equals + 1);
		} else if (command->for_number) {
			visit_list(&client, *word, command->for_number);
		} else {
			command->for_word(&client, *word);
		}
	}

	if (fflush(stdout) || ferror(stdout))
		err(1, "cannot write the results");
	return 0;
}
