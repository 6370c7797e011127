// SPDX-License-Identifier: MIT
/* Keeps more tasks busy than there are CPUs, and prints where they might run and where they did. */
#define _GNU_SOURCE
#include <stdio.h>
#include <sys/wait.h>

#include "task.h"

#define WORKERS	4
#define TICKS	6	/* for each worker */

static void work(cpu_set_t *seen)
{
	int64_t now = read_clock(CLOCK_MONOTONIC_COARSE);

	for (int ticks = 0; ticks < TICKS; ticks += ticked(&now)) {
		int cpu = sched_getcpu();

		if (cpu < 0)
			err(1, "sched_getcpu");
		CPU_SET(cpu, seen);
	}
	_exit(0);
}

static void print_cpus(const char *label, const cpu_set_t *set)
{
	fputs(label, stdout);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, set))
			printf(" %d", cpu);
}

int main(void)
{
	cpu_set_t *seen = shared_memory(WORKERS * sizeof(*seen));
	cpu_set_t allowed;
	int status;

	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		err(1, "sched_getaffinity");
	for (int i = 0; i < WORKERS; i++)
		if (!fork_tied())
			work(&seen[i]);
	for (int i = 0; i < WORKERS; i++)
		if (wait(&status) < 0 || status)
			errx(1, "a worker failed");
	for (int i = 1; i < WORKERS; i++)
		CPU_OR(seen, seen, &seen[i]);

	print_cpus("allowed on", &allowed);
	print_cpus(", ran on", seen);
	putchar('\n');
	return 0;
}
