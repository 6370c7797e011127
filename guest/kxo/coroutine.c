// SPDX-License-Identifier: MIT
/*
 * Each coroutine has its own stack, so it can yield from deep inside a recursive search. setjmp()
 * and longjmp() on one stack cannot do that, because the next coroutine would overwrite the frames.
 */
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <poll.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "coroutine.h"

#define MAX_COROUTINES	8
#define STACK_SIZE	(256 * 1024)
#define NS_PER_SECOND	1000000000
#define NEVER		INT64_MAX

struct coroutine {
	ucontext_t context;
	void (*body)(void);
	char *mapping;		/* a guard page, then the stack */
	enum { READY, SLEEPING, READING, PARKED, DONE } state;
	int64_t wake_at;	/* SLEEPING */
	int fd;			/* READING */
};

/* One thread runs all the coroutines and switches only on request, so no locks are needed. */
static struct coroutine coroutines[MAX_COROUTINES];
static struct coroutine *current;
static ucontext_t scheduler;
static int count, alive;
static bool stopped;

static int64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (int64_t)time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

/* Returning from here resumes uc_link, the scheduler. */
static void enter(void)
{
	current->body();
	current->state = DONE;
	alive--;
}

struct coroutine *coroutine_spawn(void (*body)(void))
{
	size_t guard = getpagesize();
	struct coroutine *new;

	if (count == MAX_COROUTINES)
		errx(1, "more than %d coroutines", MAX_COROUTINES);
	new = &coroutines[count];
	*new = (struct coroutine){ .body = body, .state = READY };

	/* An overflow faults on the guard page and spares the neighbour's stack. */
	new->mapping = mmap(NULL, guard + STACK_SIZE, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
	if (new->mapping == MAP_FAILED || mprotect(new->mapping, guard, PROT_NONE))
		err(1, "cannot map a stack");
	if (getcontext(&new->context))
		err(1, "getcontext");
	new->context.uc_stack = (stack_t){ .ss_sp = new->mapping + guard, .ss_size = STACK_SIZE };
	new->context.uc_link = &scheduler;
	makecontext(&new->context, enter, 0);

	count++;
	alive++;
	return new;
}

/* The only place that blocks, and only when no coroutine is ready. */
static void collect_events(void)
{
	struct pollfd fds[MAX_COROUTINES];
	struct timespec timeout = { 0 };
	int64_t next = NEVER, time = now();

	for (int i = 0; i < count; i++) {
		struct coroutine *each = &coroutines[i];

		fds[i] = (struct pollfd){ each->state == READING ? each->fd : -1, POLLIN, 0 };
		if (each->state == READY)
			next = 0;
		else if (each->state == SLEEPING && each->wake_at < next)
			next = each->wake_at;
	}
	if (next != NEVER && next > time) {
		timeout.tv_sec = (next - time) / NS_PER_SECOND;
		timeout.tv_nsec = (next - time) % NS_PER_SECOND;
	}
	if (ppoll(fds, count, next == NEVER ? NULL : &timeout, NULL) < 0 && errno != EINTR)
		err(1, "ppoll");

	time = now();
	for (int i = 0; i < count; i++) {
		struct coroutine *each = &coroutines[i];

		if (fds[i].revents || (each->state == SLEEPING && each->wake_at <= time))
			each->state = READY;
	}
}

void coroutine_run(void)
{
	while (alive && !stopped) {
		collect_events();
		for (current = coroutines; current < coroutines + count && !stopped; current++)
			if (current->state == READY && swapcontext(&scheduler, &current->context))
				err(1, "swapcontext");
	}

	while (count)
		munmap(coroutines[--count].mapping, getpagesize() + STACK_SIZE);
	alive = 0;
	stopped = false;
}

void coroutine_stop_all(void)
{
	stopped = true;
}

void coroutine_yield(void)
{
	if (swapcontext(&current->context, &scheduler))
		err(1, "swapcontext");
}

void coroutine_sleep(unsigned int microseconds)
{
	current->state = SLEEPING;
	current->wake_at = now() + (int64_t)microseconds * 1000;
	coroutine_yield();
}

void coroutine_await_input(int fd)
{
	current->state = READING;
	current->fd = fd;
	coroutine_yield();
}

void coroutine_park(void)
{
	current->state = PARKED;
	coroutine_yield();
}

void coroutine_unpark(struct coroutine *coroutine)
{
	if (coroutine->state == PARKED)
		coroutine->state = READY;
}
