// SPDX-License-Identifier: MIT
/* Calls mysyscall with one thing wrong at a time, and prints each answer. */
#define _GNU_SOURCE
#include <err.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "player.h"

#define NOBODY 65534

/* Valid arguments. A call with them waits for its partner, our parent, and times out. */
static struct mysyscall_args good;

static void report(const char *what, void *args, size_t size)
{
	int error = mysyscall(args, size);

	printf("%s: %s\n", what, error ? strerrorname_np(error) : "ok");
}

#define report_with(what, member, value) do {	\
	struct mysyscall_args args = good;	\
						\
	args.member = (value);			\
	report(what, &args, sizeof(args));	\
} while (0)

static void report_sizes(void)
{
	struct {
		struct mysyscall_args args;
		uint64_t extension;
	} newer = { good, 0 };

	report("no structure", NULL, sizeof(good));
	report("a short structure", &good, sizeof(good) - 1);
	report("a longer structure, zero at its end", &newer, sizeof(newer));
	newer.extension = 1;
	report("a longer structure, in use at its end", &newer, sizeof(newer));
}

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], "device"))
		use_device();
	else if (argc != 2 || strcmp(argv[1], "default"))
		errx(2, "usage: mysyscall-refusals default|device");

	good = (struct mysyscall_args){
		.cpu = last_cpu(), .partner = getppid(), .rounds = 1, .timeout_ms = 1,
	};
	if (!good.cpu)
		errx(1, "needs two CPUs");

	report("not pinned", &good, sizeof(good));
	pin(0, good.cpu);
	report("nothing wrong, but nobody comes", &good, sizeof(good));
	report_sizes();
	report_with("an unknown flag", flags, 2);
	report_with("no rounds", rounds, 0);
	report_with("the most rounds", rounds, MYSYSCALL_MAX_ROUNDS);
	report_with("too many rounds", rounds, MYSYSCALL_MAX_ROUNDS + 1);
	report_with("no timeout", timeout_ms, 0);
	report_with("too long a timeout", timeout_ms, MYSYSCALL_MAX_TIMEOUT_MS + 1);
	report_with("no such CPU", cpu, UINT32_MAX);
	report_with("pinned to another CPU", cpu, 0);
	report_with("partner 0", partner, 0);
	report_with("a negative partner", partner, -1);
	report_with("no such partner", partner, INT32_MAX);
	report_with("its own partner", partner, getpid());

	if (setuid(NOBODY))
		err(1, "setuid");
	report("unprivileged", &good, sizeof(good));
	return 0;
}
