/* SPDX-License-Identifier: MIT */
/* Coroutines on one thread, under a cooperative round-robin scheduler. */
#ifndef XO_COROUTINE_H
#define XO_COROUTINE_H

struct coroutine;

/* Creates a coroutine with its own stack, and queues it last. */
struct coroutine *coroutine_spawn(void (*body)(void));

/* Runs the coroutines in turn until all have returned or one calls coroutine_stop_all(). */
void coroutine_run(void);
void coroutine_stop_all(void);

/* Each of these gives up the CPU: for one round, or until something happens. */
void coroutine_yield(void);
void coroutine_sleep(unsigned int microseconds);
void coroutine_await_input(int fd);
void coroutine_park(void);

/* Lets a parked coroutine go on when its turn comes. */
void coroutine_unpark(struct coroutine *coroutine);

#endif
