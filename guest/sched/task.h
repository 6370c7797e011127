/* SPDX-License-Identifier: MIT */
/* Helpers for the scheduler tests. Each function exits with a message if it fails. */
#ifndef SCHED_TASK_H
#define SCHED_TASK_H

#include <err.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define NS_PER_S 1000000000LL

static const struct {
	const char *name;
	int id;
} policies[] = {
	{ "other", SCHED_OTHER },
	{ "batch", SCHED_BATCH },
	{ "idle", SCHED_IDLE },
	{ "fifo", SCHED_FIFO },
	{ "rr", SCHED_RR },
};

#define NR_POLICIES (sizeof(policies) / sizeof(*policies))

static inline int parse_int(const char *text)
{
	char *end;
	long value = strtol(text, &end, 10);

	if (end == text || *end || value != (int)value)
		errx(2, "\"%s\" is not an integer", text);
	return value;
}

/* Give a process, or this one if pid is 0, a policy and a priority from the command line. */
static inline void set_policy(pid_t pid, const char *name, const char *priority)
{
	struct sched_param param = { .sched_priority = parse_int(priority) };

	for (size_t i = 0; i < NR_POLICIES; i++) {
		if (strcmp(name, policies[i].name))
			continue;
		if (sched_setscheduler(pid, policies[i].id, &param))
			err(1, "set policy %s, priority %s", name, priority);
		return;
	}
	errx(2, "\"%s\" is none of other, batch, idle, fifo and rr", name);
}

/* Confine this process and its later children to the highest CPU that it may use. */
static inline void pin_to_last_cpu(void)
{
	int cpu = CPU_SETSIZE - 1;
	cpu_set_t set;

	if (sched_getaffinity(0, sizeof(set), &set))
		err(1, "sched_getaffinity");
	while (!CPU_ISSET(cpu, &set))
		cpu--;
	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		err(1, "pin to CPU %d", cpu);
}

/* fork(), but the child dies with its parent. */
static inline pid_t fork_tied(void)
{
	pid_t parent = getpid(), pid = fork();

	if (pid < 0)
		err(1, "fork");
	if (!pid && (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent))
		_exit(1);
	return pid;
}

/* Zeroed memory that later children share. */
static inline void *shared_memory(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	return memory;
}

static inline int64_t read_clock(clockid_t clock)
{
	struct timespec now;

	if (clock_gettime(clock, &now))
		err(1, "clock_gettime");
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

/*
 * Returns whether the timer has ticked since *last, a reading of the coarse clock, and updates it.
 * A stall of the host counts as one tick however long it lasts. So ticks count the scheduler's
 * chances to act, which elapsed time does not.
 */
static inline bool ticked(int64_t *last)
{
	int64_t before = *last;

	*last = read_clock(CLOCK_MONOTONIC_COARSE);
	return *last != before;
}

#endif
