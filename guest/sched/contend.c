// SPDX-License-Identifier: MIT
/* Spins on one CPU with a rival that is always runnable, and counts the turns the rival gets. */
#define _GNU_SOURCE
#include <stdatomic.h>
#include <stdio.h>

#include "task.h"

/* Long enough for two time slices of SCHED_RR at HZ=100. */
#define MIN_TICKS 25

/* This tells one turn per second from one per tick, even if the host drops most ticks. */
#define MIN_TICKS_PER_SECOND 10

static atomic_bool *rival_ran;

static void wait_for_rival(void)
{
	*rival_ran = false;
	while (!*rival_ran)
		sched_yield();
}

int main(int argc, char **argv)
{
	int ticks = 0, turns = 0, seconds = 0;
	int64_t start, now;
	pid_t rival;

	if (argc != 5)
		errx(2, "usage: contend POLICY PRIORITY RIVAL_POLICY RIVAL_PRIORITY");

	pin_to_last_cpu();
	rival_ran = shared_memory(sizeof(*rival_ran));
	rival = fork_tied();
	while (!rival)
		atomic_store_explicit(rival_ran, true, memory_order_relaxed);
	wait_for_rival();

	set_policy(0, argv[1], argv[2]);
	set_policy(rival, argv[3], argv[4]);
	start = read_clock(CLOCK_MONOTONIC_COARSE);
	now = start;
	*rival_ran = false;
	while (ticks < MIN_TICKS || ticks < seconds * MIN_TICKS_PER_SECOND) {
		ticks += ticked(&now);
		turns += atomic_exchange(rival_ran, false);
		seconds = (now - start) / NS_PER_S;
	}

	/*
	 * Check that the rival still runs, since a dead or stopped one would get no turns either.
	 */
	set_policy(rival, "other", "0");
	set_policy(0, "other", "0");
	wait_for_rival();

	printf("{\"turns\": %d, \"ticks\": %d, \"seconds\": %.3f}\n", turns, ticks,
	       (double)(now - start) / NS_PER_S);
	return 0;
}
