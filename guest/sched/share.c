// SPDX-License-Identifier: MIT
/*
 * Spins on one CPU with a rival of a lower nice value, and prints the CPU time of both, in
 * nanoseconds, each time it gets the CPU back.
 *
 * When the host stalls the guest, the task that was running is charged for it, and then waits until
 * the other has caught up. Readings at a fixed time could fall in such a wait; these never do.
 */
#define _GNU_SOURCE
#include <inttypes.h>
#include <stdio.h>
#include <sys/resource.h>

#include "task.h"

#define TURNS 40

int main(int argc, char **argv)
{
	int64_t own[TURNS], rivals[TURNS], last;
	clockid_t rival_clock;
	pid_t rival;

	if (argc != 3)
		errx(2, "usage: share RIVAL_NICE NICE");

	pin_to_last_cpu();
	rival = fork_tied();
	/* Reading its CPU time makes the kernel end a task's slice on time, not at a tick. */
	while (!rival)
		read_clock(CLOCK_THREAD_CPUTIME_ID);

	if (setpriority(PRIO_PROCESS, rival, parse_int(argv[1])) ||
	    setpriority(PRIO_PROCESS, 0, parse_int(argv[2])))
		err(1, "setpriority");
	if (clock_getcpuclockid(rival, &rival_clock))
		errx(1, "the rival has no CPU clock");

	last = read_clock(rival_clock);
	for (int turn = 0; turn < TURNS;) {
		/* Our own time stood still while the rival ran, so the earlier reading holds. */
		own[turn] = read_clock(CLOCK_THREAD_CPUTIME_ID);
		rivals[turn] = read_clock(rival_clock);
		if (rivals[turn] != last)
			last = rivals[turn++];
	}

	for (int turn = 0; turn < TURNS; turn++)
		printf("%" PRId64 " %" PRId64 "\n", rivals[turn], own[turn]);
	return 0;
}
