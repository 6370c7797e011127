// SPDX-License-Identifier: GPL-2.0
/* The host plans a schedule, each actor joins it and ends, and the host then finishes it. */
#include <linux/sched/task.h>
#include <linux/wait.h>

#include "schedule.h"

bool scheduling;
struct actor actors[2];
struct plan plan;
unsigned int turn, next_switch;
unsigned int callbacks_run, callbacks_due, background_turns;
bool background_is_free;

/* Guards the changes of the actors' states, so that none sees half a plan. */
static DEFINE_MUTEX(states);
/* Woken when a plan is made, and when an actor joins or ends. */
static DECLARE_WAIT_QUEUE_HEAD(changes);

int plan_schedule(const struct plan *wanted)
{
	struct actor *actor;

	if (wanted->nr_switches >= MAX_SWITCHES || wanted->first > 1)
		return -EINVAL;
	mutex_lock(&states);
	scheduling = false;
	for (actor = actors; actor < actors + 2; actor++) {
		if (actor->worker)
			put_task_struct(actor->worker);
		actor->worker = NULL;
		actor->progress = 0;
		actor->role = ROLE_OTHER;
		actor->busy_loads = 0;
		memset(actor->sites, 0, sizeof(actor->sites));
	}
	forget_callbacks();
	plan = *wanted;
	plan.switches[plan.nr_switches].actor = U32_MAX;
	next_switch = 0;
	background_turns = 0;
	background_is_free = false;
	give_turn(&actors[plan.first]);
	actors[0].state = ABSENT;
	actors[1].state = plan.background_ms ? JOINED : ABSENT;
	mutex_unlock(&states);
	wake_up_all(&changes);
	return 0;
}

int join_schedule(unsigned int index, bool patient)
{
	struct actor *actor = &actors[index];

	if (wait_event_killable(changes, READ_ONCE(actor->state) == ABSENT))
		return -EINTR;
	mutex_lock(&states);
	actor->worker = get_task_struct(current);
	actor->patient = patient;
	leave_armed_cpu(actor);
	WRITE_ONCE(scheduling, other_than(actor)->state == JOINED);
	/* Pairs with the load below, after which the other actor relies on `scheduling`. */
	smp_store_release(&actor->state, JOINED);
	mutex_unlock(&states);
	wake_up_all(&changes);
	if (wait_event_killable(changes, smp_load_acquire(&other_than(actor)->state) != ABSENT))
		return -EINTR;
	await_turn(actor);
	return 0;
}

int end_actor(unsigned int index)
{
	struct actor *actor = &actors[index];

	if (plan.background_ms && (plan.linger || atomic_read(&actors[1].waiting))) {
		plan.switches[next_switch].actor = U32_MAX;
		leave_armed_cpu(actor);
		yield_turn(actor);
	}
	mutex_lock(&states);
	smp_store_mb(actor->state, ENDED);
	if (plan.background_ms) {
		actors[1].state = ENDED;
		scheduling = false;
	}
	give_turn(other_than(actor));
	mutex_unlock(&states);
	wake_up_all(&changes);
	return 0;
}

int finish_schedule(void)
{
	if (wait_event_killable(changes, actors[0].state == ENDED && actors[1].state == ENDED))
		return -EINTR;
	scheduling = false;
	record((struct event){ .type = EVENT_MARK });
	return 0;
}

void abandon_schedule(void)
{
	scheduling = false;
}
