// SPDX-License-Identifier: MIT
/* Kills a process in the middle of a long computation. */
#define _GNU_SOURCE
#include <err.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "fib.h"

static double cpu_seconds(pid_t pid)
{
	struct timespec time;
	clockid_t clock;

	if (clock_getcpuclockid(pid, &clock) || clock_gettime(clock, &time))
		errx(1, "cannot read the child's clock");
	return time.tv_sec + time.tv_nsec / 1e9;
}

static uint64_t *filled(size_t limbs)
{
	return memset(allocate(limbs * sizeof(uint64_t)), 0x5a, limbs * sizeof(uint64_t));
}

/* Closes @ready just before the long computation starts. */
static long long_call(struct client *client, const char *word, int ready)
{
	size_t an, bn;
	uint64_t *a, k;

	if (strchr(word, 'x')) {
		parse_lengths(word, &an, &bn);
		a = filled(an + bn);
		close(ready);
		return multiply(client->fd, a, an, a + an, bn, a);
	}
	if (!strncmp(word, "digits:", 7)) {
		an = parse_number(word + 7);
		a = filled(an);
		close(ready);
		return to_decimal(client->fd, a, an, allocate(FIB_DECIMAL_SIZE(an)),
				  FIB_DECIMAL_SIZE(an));
	}
	k = parse_number(word);
	close(ready);
	return pread(client->fd, allocate(read_count(client, k)), read_count(client, k), k);
}

/* Parent and child share one CPU, so the parent can send the signal only if the driver yields. */
void probe_kill(struct client *client, const char *word)
{
	int ready[2], status;
	cpu_set_t cpus;
	double start;
	pid_t child;
	char byte;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus) || pipe(ready) || fflush(stdout))
		err(1, "cannot prepare for the child");
	child = fork();
	if (child < 0)
		err(1, "cannot fork");
	if (!child) {
		if (long_call(client, word, ready[1]) < 0)
			err(1, "cannot compute %s", word);
		_exit(0);
	}

	close(ready[1]);
	if (read(ready[0], &byte, 1))
		err(1, "cannot wait for the child");
	close(ready[0]);

	/* CPU time, unlike a sleep, shows that the child is well inside the call. */
	start = cpu_seconds(child);
	while (cpu_seconds(child) < start + 0.2) {
		if (waitpid(child, &status, WNOHANG))
			errx(1, "the computation of %s ended before it could be killed", word);
		usleep(10000);
	}
	if (kill(child, SIGKILL) || waitpid(child, &status, 0) < 0)
		err(1, "cannot kill the child");
	puts(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL ? "killed" : "ended by itself");
}
