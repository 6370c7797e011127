/* SPDX-License-Identifier: GPL-2.0 */
/* The state of the current schedule. turns.c says what an actor is. */
#ifndef SCHEDULE_H
#define SCHEDULE_H

#include "probe.h"

#define SITE_BITS	11

/* A plan makes the actors ABSENT. */
enum state { ENDED, ABSENT, JOINED };

struct actor {
	enum state state;
	/* NULL for the background. */
	struct task_struct *worker;
	/* The host sends the steps one by one, so the actor may be idle between them. */
	bool patient;
	/* The task that sleeps until its turn. It is read under RCU. */
	struct task_struct *sleeper;
	atomic_t waiting;
	/* The number of points reached, and the role of the last. */
	unsigned long progress;
	enum role role;
	u32 loaded[4];
	unsigned int busy_loads;
	struct { u32 site, count; } sites[1 << SITE_BITS];
};

extern struct actor actors[2];
extern struct plan plan;
extern unsigned int turn, next_switch;
/* The callbacks that the background's turn has had, and those that it still awaits. */
extern unsigned int callbacks_run, callbacks_due;
/* After two whole turns and the last switch, the background is left to itself. */
extern unsigned int background_turns;
extern bool background_is_free;

static inline bool is_delay(enum role role)
{
	return role == ROLE_DELAY || role == ROLE_MSLEEP;
}

static inline struct actor *other_than(struct actor *actor)
{
	return &actors[actor == actors];
}

static inline bool is_background(struct actor *actor)
{
	return plan.background_ms && actor != actors;
}

/* turns.c */
bool descends_from(struct task_struct *task, struct task_struct *worker);
bool can_sleep(void);
bool may_run(struct actor *actor);
void give_turn(struct actor *actor);
void await_turn(struct actor *actor);
void yield_turn(struct actor *actor);

/* points.c */
void leave_armed_cpu(struct actor *actor);

#endif
