// SPDX-License-Identifier: MIT
/* Times a bare system call or a context switch on one CPU, and prints a JSON line a sample. */
#define _GNU_SOURCE
#include <err.h>
#include <getopt.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "ring.h"

#define MAX_SAMPLES 100000

static const char usage[] =
	"usage: switch-cost syscall|processes|threads [--tasks N] [--kib N] [--rounds N]\n"
	"                   [--samples N] [--cpu N] [--fifo] [--counts]\n";

static const char *workload;
static unsigned int tasks = 2, kib, rounds = 100, samples = 100;
static int cpu = -1;
static bool fifo, counts;

/* Results are printed at the end, since printing would wake a reader during the next sample. */
static struct {
	double total;
	double alone;
} results[MAX_SAMPLES];

static unsigned int parse_count(const char *option, unsigned int min, unsigned int max)
{
	char *end;
	unsigned long long value = strtoull(optarg, &end, 10);

	if (end == optarg || *end || value < min || value > max)
		errx(2, "--%s takes a number from %u to %u, not \"%s\"", option, min, max, optarg);
	return value;
}

static void parse_options(int argc, char **argv)
{
	static const struct option known[] = {
		{ "tasks", required_argument, NULL, 't' },
		{ "kib", required_argument, NULL, 'k' },
		{ "rounds", required_argument, NULL, 'r' },
		{ "samples", required_argument, NULL, 's' },
		{ "cpu", required_argument, NULL, 'c' },
		{ "fifo", no_argument, NULL, 'f' },
		{ "counts", no_argument, NULL, 'C' },
		{ 0 },
	};
	int option;

	while ((option = getopt_long(argc, argv, "", known, NULL)) != -1 && option != '?') {
		if (option == 't')
			tasks = parse_count("tasks", 2, RING_MAX_TASKS);
		else if (option == 'k')
			kib = parse_count("kib", 0, 65536);
		else if (option == 'r')
			rounds = parse_count("rounds", 1, 100000000);
		else if (option == 's')
			samples = parse_count("samples", 1, MAX_SAMPLES);
		else if (option == 'c')
			cpu = parse_count("cpu", 0, CPU_SETSIZE - 1);
		else if (option == 'f')
			fifo = true;
		else
			counts = true;
	}
	workload = option != '?' && optind == argc - 1 ? argv[optind] : "";
	if (strcmp(workload, "syscall") && strcmp(workload, "processes") &&
	    strcmp(workload, "threads")) {
		fputs(usage, stderr);
		exit(2);
	}
}

/*
 * Under SCHED_BATCH a woken task does not preempt its waker. If it did, the waker would need a
 * second switch just to go to sleep, and a pass would no longer be one switch. The end of a
 * time slice still does that now and then; SCHED_FIFO has none, but is another scheduler's code.
 */
static void settle_on_cpu(void)
{
	cpu_set_t set;

	if (cpu < 0) {
		if (sched_getaffinity(0, sizeof(set), &set))
			err(1, "sched_getaffinity");
		for (cpu = CPU_SETSIZE - 1; !CPU_ISSET(cpu, &set); cpu--)
			;
	}
	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		err(1, "pin to CPU %d", cpu);
	if (sched_setscheduler(0, fifo ? SCHED_FIFO : SCHED_BATCH, &(struct sched_param){ fifo }))
		err(1, "set the scheduling policy");
}

static int64_t now_ns(void)
{
	struct timespec now;

	if (clock_gettime(CLOCK_MONOTONIC, &now))
		err(1, "clock_gettime");
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static double ns_per_round(void (*run)(unsigned int rounds))
{
	int64_t start = now_ns();

	run(rounds);
	return (double)(now_ns() - start) / rounds;
}

static void call_getppid(unsigned int times)
{
	while (times--)
		syscall(SYS_getppid);
}

static void print_metric(const char *metric, const char *unit, double value, const char *params)
{
	printf("{\"metric\": \"%s\", \"unit\": \"%s\", \"value\": %.2f, \"params\": {%s}}\n",
	       metric, unit, value, params);
}

static void time_syscall(void)
{
	call_getppid(1);
	for (unsigned int i = 0; i < samples; i++)
		results[i].total = ns_per_round(call_getppid);
	for (unsigned int i = 0; i < samples; i++)
		print_metric("syscall", "ns", results[i].total, "");
}

/* Counts the context switches of this process's threads and of the children that it has reaped. */
static long switches_so_far(void)
{
	struct rusage self, children;

	if (getrusage(RUSAGE_SELF, &self) || getrusage(RUSAGE_CHILDREN, &children))
		err(1, "getrusage");
	return self.ru_nvcsw + self.ru_nivcsw + children.ru_nvcsw + children.ru_nivcsw;
}

static void time_ring(void)
{
	long before = switches_so_far();
	char params[80];

	ring_start(tasks, !strcmp(workload, "threads"), kib * 1024UL);
	/* Every task has started and filled its working set once the token is back. */
	ring_run(1);
	for (unsigned int i = 0; i < samples; i++) {
		results[i].total = ns_per_round(ring_run) / tasks;
		results[i].alone = ns_per_round(ring_run_alone) / tasks;
	}
	ring_stop();

	snprintf(params, sizeof(params), "\"kind\": \"%s\", \"tasks\": %u, \"kib\": %u", workload,
		 tasks, kib);
	if (counts)
		print_metric("switches", "count", switches_so_far() - before, params);
	for (unsigned int i = 0; i < samples; i++) {
		print_metric("pass", "ns", results[i].total, params);
		print_metric("pipe", "ns", results[i].alone, params);
		print_metric("switch", "ns", results[i].total - results[i].alone, params);
	}
}

int main(int argc, char **argv)
{
	parse_options(argc, argv);
	settle_on_cpu();
	if (!strcmp(workload, "syscall"))
		time_syscall();
	else
		time_ring();
	if (fflush(stdout) || ferror(stdout))
		err(1, "write");
	return 0;
}
