// SPDX-License-Identifier: MIT
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ring.h"

/* Any other token is the number of passes so far. */
#define STOP UINT64_MAX

struct member {
	int inbox[2];
	struct member *next;
	uint64_t *working_set;
	pthread_t thread;
};

static struct member members[RING_MAX_TASKS];
static unsigned int nr_members;
static size_t nr_words;
static bool use_threads;

static void put(const struct member *to, uint64_t token)
{
	if (write(to->inbox[1], &token, sizeof(token)) != sizeof(token))
		err(1, "pass the token");
}

static uint64_t take(const struct member *me)
{
	uint64_t token;

	if (read(me->inbox[0], &token, sizeof(token)) != sizeof(token))
		err(1, "receive the token");
	return token;
}

/* Each task writes its own set. Otherwise all would read the zero page, or their parent's pages. */
static void fill_working_set(struct member *me)
{
	me->working_set = malloc((nr_words + 1) * sizeof(uint64_t));
	if (!me->working_set)
		err(1, "allocate a working set");
	memset(me->working_set, 1, nr_words * sizeof(uint64_t));
}

static void read_working_set(const struct member *me)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < nr_words; i++)
		sum += me->working_set[i];
	/* Keeps the compiler from dropping the loop. */
	asm volatile("" : : "r"(sum) : "memory");
}

static void *relay(void *member)
{
	struct member *me = member;
	uint64_t token;

	fill_working_set(me);
	while ((token = take(me)) != STOP) {
		read_working_set(me);
		put(me->next, token + 1);
	}
	put(me->next, STOP);
	return NULL;
}

/* Without this the others would wait for the token for ever. */
static void member_died(int signal)
{
	static const char message[] = "switch-cost: a process of the ring died\n";

	(void)signal;
	(void)!write(STDERR_FILENO, message, sizeof(message) - 1);
	_exit(1);
}

static void start_process(struct member *member)
{
	pid_t parent = getpid(), pid = fork();

	if (pid < 0)
		err(1, "fork");
	if (pid)
		return;
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent)
		_exit(1);
	relay(member);
	_exit(0);
}

static void start_thread(struct member *member)
{
	errno = pthread_create(&member->thread, NULL, relay, member);
	if (errno)
		err(1, "start a thread");
}

void ring_start(unsigned int tasks, bool threads, size_t bytes)
{
	struct sigaction action = { .sa_handler = member_died, .sa_flags = SA_NOCLDSTOP };

	nr_members = tasks;
	nr_words = bytes / sizeof(uint64_t);
	use_threads = threads;

	if (sigaction(SIGCHLD, &action, NULL))
		err(1, "sigaction");
	for (unsigned int i = 0; i < tasks; i++) {
		if (pipe(members[i].inbox))
			err(1, "pipe");
		members[i].next = &members[(i + 1) % tasks];
	}
	for (unsigned int i = 1; i < tasks; i++)
		(threads ? start_thread : start_process)(&members[i]);
	fill_working_set(members);
}

/* Both kinds of run go through here, so that they differ in nothing but the switches. */
static void circulate(const struct member *to, uint64_t passes)
{
	uint64_t token = 0;

	while (token < passes) {
		read_working_set(members);
		put(to, token + 1);
		token = take(members);
	}
	if (token != passes)
		errx(1, "the token skipped a task");
}

void ring_run(unsigned int laps)
{
	circulate(members->next, (uint64_t)laps * nr_members);
}

void ring_run_alone(unsigned int laps)
{
	circulate(members, (uint64_t)laps * nr_members);
}

void ring_stop(void)
{
	signal(SIGCHLD, SIG_DFL);
	put(members->next, STOP);
	for (unsigned int i = 1; i < nr_members; i++) {
		int status = 0;

		if (use_threads ? pthread_join(members[i].thread, NULL) : wait(&status) < 0)
			errx(1, "a task of the ring is missing");
		if (status)
			errx(1, "a process of the ring failed");
	}
}
