// SPDX-License-Identifier: MIT
/* Plays one game of mysyscall and prints what finish_task_switch() cost. */
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "player.h"

static const char usage[] =
	"usage: mysyscall [--cpu N] [--rounds N] [--timeout-ms N] [--fifo] [--no-probe]\n"
	"                 [--device] [--measure] [--raw]\n";

struct options {
	struct mysyscall_args args;
	bool fifo;
	bool measure;
	bool raw;
};

struct outcome {
	struct mysyscall_args game;
	struct mysyscall_sample *samples;	/* both players' */
	size_t count;
	long player_switches;
	uint64_t system_switches;
};

static uint32_t parse_count(const char *option, uint32_t min, uint32_t max)
{
	char *end;
	unsigned long long value = strtoull(optarg, &end, 10);

	if (end == optarg || *end || value < min || value > max)
		errx(2, "--%s takes a number from %u to %u, not \"%s\"", option, min, max, optarg);
	return value;
}

static struct options parse_options(int argc, char **argv)
{
	static const struct option known[] = {
		{ "cpu", required_argument, NULL, 'c' },
		{ "rounds", required_argument, NULL, 'r' },
		{ "timeout-ms", required_argument, NULL, 't' },
		{ "fifo", no_argument, NULL, 'f' },
		{ "no-probe", no_argument, NULL, 'n' },
		{ "device", no_argument, NULL, 'd' },
		{ "measure", no_argument, NULL, 'm' },
		{ "raw", no_argument, NULL, 'R' },
		{ 0 },
	};
	struct options options = {
		.args = { .cpu = last_cpu(), .rounds = 10000, .timeout_ms = 60000 },
	};
	int option;

	while ((option = getopt_long(argc, argv, "", known, NULL)) != -1 && option != '?') {
		if (option == 'c')
			options.args.cpu = parse_count("cpu", 0, CPU_SETSIZE - 1);
		else if (option == 'r')
			options.args.rounds = parse_count("rounds", 1, MYSYSCALL_MAX_ROUNDS);
		else if (option == 't')
			options.args.timeout_ms =
				parse_count("timeout-ms", 1, MYSYSCALL_MAX_TIMEOUT_MS);
		else if (option == 'n')
			options.args.flags |= MYSYSCALL_NO_PROBE;
		else if (option == 'd')
			use_device();
		options.fifo |= option == 'f';
		options.measure |= option == 'm';
		options.raw |= option == 'R';
	}
	if (option == '?' || optind < argc) {
		fputs(usage, stderr);
		exit(2);
	}
	if (options.measure && options.args.flags & MYSYSCALL_NO_PROBE)
		errx(2, "--no-probe leaves nothing for --measure to print");
	return options;
}

/* Returns the scheduler's own count of switches on all CPUs, which is independent of the probe. */
static uint64_t system_switches(void)
{
	FILE *file = fopen("/proc/stat", "r");
	uint64_t switches;
	char word[32];

	if (!file)
		err(1, "/proc/stat");
	while (fscanf(file, "%31s", word) == 1) {
		if (!strcmp(word, "ctxt") && fscanf(file, "%" SCNu64, &switches) == 1) {
			fclose(file);
			return switches;
		}
	}
	errx(1, "/proc/stat has no ctxt line");
}

static const char *explain(int error)
{
	switch (error) {
	case ENOSYS:
		return "this kernel lacks the mysyscall patch";
	case EPERM:
		return "it needs CAP_SYS_ADMIN";
	case EBUSY:
		return "another game is on";
	case EXDEV:
		return "a player was moved off its CPU";
	case ETIMEDOUT:
		return "out of time; raise --timeout-ms or lower --rounds";
	default:
		return strerror(error);
	}
}

static struct outcome play(const struct options *options)
{
	size_t rounds = options->args.rounds;
	struct mysyscall_sample *samples = shared_memory(2 * rounds * sizeof(*samples));
	struct outcome outcome = { .samples = samples };
	uint64_t before = system_switches();
	struct player *pair[2];

	/* Both players inherit the CPU and the policy, so an error is reported only once. */
	pin(0, options->args.cpu);
	if (options->fifo && sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }))
		err(1, "switch to SCHED_FIFO");

	player_pair(pair, &options->args);
	for (int i = 0; i < 2; i++) {
		pair[i]->args.samples = (uintptr_t)(samples + i * rounds);
		player_start(pair[i]);
	}
	for (int i = 0; i < 2; i++) {
		const struct player *player = pair[i];

		player_wait(pair[i]);
		if (player->signal)
			errx(1, "a player died: %s", strsignal(player->signal));
		if (player->error)
			errx(1, "%s: %s", strerrorname_np(player->error), explain(player->error));
		outcome.player_switches += player->switches;
	}
	outcome.system_switches = system_switches() - before;

	memmove(samples + pair[0]->args.nr_samples, samples + rounds,
		pair[1]->args.nr_samples * sizeof(*samples));
	outcome.count = pair[0]->args.nr_samples + pair[1]->args.nr_samples;
	outcome.game = pair[0]->args;
	return outcome;
}

static int ascending(const void *a, const void *b)
{
	uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;

	return (x > y) - (x < y);
}

/* Returns the upper median of each field of the samples. */
static struct mysyscall_sample medians(const struct outcome *outcome)
{
	size_t count = outcome->count;
	uint32_t *cycles = calloc(2 * count, sizeof(*cycles)), *overhead;
	struct mysyscall_sample middle;

	if (!cycles)
		err(1, "calloc");
	overhead = cycles + count;
	for (size_t i = 0; i < count; i++) {
		cycles[i] = outcome->samples[i].cycles;
		overhead[i] = outcome->samples[i].overhead;
	}
	qsort(cycles, count, sizeof(*cycles), ascending);
	qsort(overhead, count, sizeof(*overhead), ascending);
	middle = (struct mysyscall_sample){ cycles[count / 2], overhead[count / 2] };
	free(cycles);
	return middle;
}

static void print_raw(const struct outcome *outcome)
{
	const struct mysyscall_args *game = &outcome->game;

	printf("{\"rounds\": %u, \"ticks\": %" PRIu64 ", \"ns\": %" PRIu64, game->rounds,
	       game->cycles, game->ns);
	printf(", \"probeSwitches\": %" PRIu64 ", \"probeTotal\": %" PRIu64, game->switches,
	       game->probe_total);
	printf(", \"playerSwitches\": %ld, \"systemSwitches\": %" PRIu64 ", \"samples\": [",
	       outcome->player_switches, outcome->system_switches);
	for (size_t i = 0; i < outcome->count; i++)
		printf("%s[%u, %u]", i ? ", " : "", outcome->samples[i].cycles,
		       outcome->samples[i].overhead);
	puts("]}");
}

static void print_metric(const char *metric, int64_t value)
{
	printf("{\"metric\": \"%s\", \"unit\": \"ticks\", \"value\": %" PRId64 "}\n",
	       metric, value);
}

/* Subtracts the median overhead, because each sample's own overhead would add its noise. */
static void print_measure(const struct outcome *outcome)
{
	int64_t overhead = medians(outcome).overhead;

	print_metric("probe", overhead);
	for (size_t i = 0; i < outcome->count; i++)
		print_metric("finish_task_switch", outcome->samples[i].cycles - overhead);
}

static void print_summary(const struct outcome *outcome)
{
	const struct mysyscall_args *game = &outcome->game;
	struct mysyscall_sample middle;

	printf("%u rounds on CPU %u, %" PRIu64 " ns a pass, %zu samples\n", game->rounds, game->cpu,
	       game->ns / (2 * game->rounds), outcome->count);
	if (!outcome->count)
		return;
	middle = medians(outcome);
	printf("finish_task_switch: median %" PRId64 " ticks, after taking off %u for the probe\n",
	       (int64_t)middle.cycles - middle.overhead, middle.overhead);
}

int main(int argc, char **argv)
{
	struct options options = parse_options(argc, argv);
	struct outcome outcome = play(&options);

	if (!outcome.count && !(options.args.flags & MYSYSCALL_NO_PROBE))
		errx(1, "other tasks came between the players at every pass; try --fifo");
	if (options.raw)
		print_raw(&outcome);
	if (options.measure)
		print_measure(&outcome);
	if (!options.raw && !options.measure)
		print_summary(&outcome);
	if (fflush(stdout) || ferror(stdout))
		err(1, "write");
	return 0;
}
