// SPDX-License-Identifier: MIT
/* Tries every priority of every policy and every nice value, and prints those that are accepted. */
#define _GNU_SOURCE
#include <errno.h>
#include <stdio.h>
#include <sys/resource.h>

#include "task.h"

#define NOBODY 65534

/* These limits lie beyond both ends of every valid range. */
#define LOWEST	-25
#define HIGHEST	105

/* Returns whether the kernel accepted the value and reports it back. */
typedef bool (*attempt_fn)(int policy, int value);

static bool try_priority(int policy, int priority)
{
	struct sched_param param = { .sched_priority = priority };

	if (sched_setscheduler(0, policy, &param)) {
		if (errno != EINVAL && errno != EPERM)
			err(1, "sched_setscheduler");
		return false;
	}
	if (sched_getparam(0, &param))
		err(1, "sched_getparam");
	if (sched_getscheduler(0) != policy || param.sched_priority != priority)
		errx(1, "priority %d of policy %d was accepted but not set", priority, policy);
	return true;
}

/* The kernel clamps a nice value, rather than refuse it. */
static bool try_nice(int policy, int nice)
{
	(void)policy;
	if (setpriority(PRIO_PROCESS, 0, nice)) {
		if (errno != EACCES)
			err(1, "setpriority");
		return false;
	}
	return getpriority(PRIO_PROCESS, 0) == nice;
}

/* Prints each contiguous range of accepted values, so that a gap shows. */
static void print_ranges(attempt_fn attempt, int policy)
{
	bool inside = false, any = false;

	for (int value = LOWEST; value <= HIGHEST; value++) {
		bool holds = attempt(policy, value);

		if (holds && !inside)
			printf(" %d..", value);
		if (!holds && inside)
			printf("%d", value - 1);
		inside = holds;
		any |= holds;
	}
	puts(any ? "" : " none");
}

static void drop_privileges(void)
{
	static const struct rlimit nothing;

	if (setrlimit(RLIMIT_RTPRIO, &nothing) || setrlimit(RLIMIT_NICE, &nothing) ||
	    setuid(NOBODY))
		err(1, "drop privileges");
}

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], "--unprivileged"))
		drop_privileges();
	else if (argc != 1)
		errx(2, "usage: priorities [--unprivileged]");

	for (size_t i = 0; i < NR_POLICIES; i++) {
		int policy = policies[i].id;

		printf("%s: offers %d..%d, takes", policies[i].name,
		       sched_get_priority_min(policy), sched_get_priority_max(policy));
		print_ranges(try_priority, policy);
	}
	printf("nice: takes");
	print_ranges(try_nice, 0);
	return 0;
}
