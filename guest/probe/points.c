// SPDX-License-Identifier: GPL-2.0
/* Decides at each access or call of the module under test whether its actor goes on. */
#include <linux/hash.h>

#include "schedule.h"

/* A site in a loop is recorded this often. It can still be switched at later. */
#define PER_SITE	16
/* A callback's turn includes the tasklets and work that it queues, up to this many. */
#define MAX_FOLLOW_UPS	4
#define MAX_CALLBACKS	32
/* This many loads in a row from the same few addresses are a busy wait. */
#define BUSY_LOADS	200

/* The CPU on which the module last armed a timer or raised a tasklet, and where that will run. */
static int armed_cpu = -1;

static struct actor *current_actor(void)
{
	struct actor *actor;

	if (!in_task() || current->flags & PF_KTHREAD)
		return plan.background_ms && !background_is_free ? &actors[1] : NULL;
	for (actor = actors; actor < actors + 2; actor++)
		if (actor->state == JOINED &&
		    (current == actor->worker ||
		     (actor->patient && descends_from(current, actor->worker))))
			return actor;
	return NULL;
}

/* An interrupt on the CPU of actor 0 cannot wait for it. */
static bool can_wait(struct actor *actor)
{
	return !is_background(actor) || can_sleep() ||
	       !cpumask_test_cpu(raw_smp_processor_id(), actors[0].worker->cpus_ptr);
}

/* Counts a visit to a site. Returns 0 if the table is too full. */
static u32 visit(struct actor *actor, u32 site)
{
	u32 slot = hash_32(site, SITE_BITS), i;

	for (i = 0; i < 16; i++) {
		typeof(&actor->sites[0]) entry = &actor->sites[(slot + i) % (1 << SITE_BITS)];

		if (!entry->site)
			entry->site = site;
		if (entry->site == site)
			return ++entry->count;
	}
	return 0;
}

static bool is_busy_waiting(struct actor *actor, const struct event *event)
{
	unsigned int i;

	if (is_delay(event->detail))
		return false;
	for (i = 0; i < ARRAY_SIZE(actor->loaded); i++)
		if (event->type == EVENT_READ && actor->loaded[i] == (u32)event->a)
			return ++actor->busy_loads % BUSY_LOADS == 0;
	actor->loaded[actor->progress % ARRAY_SIZE(actor->loaded)] = event->a;
	actor->busy_loads = 0;
	return false;
}

/* Mutexes, rwsems, spinlocks and rwlocks all start with a word that is 0 while they are free. */
static bool is_taken(const struct event *event)
{
	enum role role = event->detail;
	u32 word, writer = 0x1ff;

	return (role == ROLE_LOCK || role == ROLE_SPIN || role == ROLE_READ_SPIN) &&
	       !copy_from_kernel_nofault(&word, (void *)event->a, sizeof(word)) &&
	       (role == ROLE_READ_SPIN ? word & writer : word);
}

/* Threads may migrate at any time. Moving away leaves the callback a CPU of its own. */
void leave_armed_cpu(struct actor *actor)
{
	if (plan.background_ms && actor == actors && armed_cpu == raw_smp_processor_id() &&
	    can_sleep() && !current->migration_disabled)
		set_cpus_allowed_ptr(current, cpumask_of(!armed_cpu));
}

/* Work that is to pause later, perhaps under a spinlock, sends actor 0 to the other CPU first. */
static void make_room(struct actor *actor)
{
	int cpu = raw_smp_processor_id();

	if (is_background(actor) && plan.switches[next_switch].actor == 1 && can_sleep() &&
	    cpumask_test_cpu(cpu, actors[0].worker->cpus_ptr)) {
		armed_cpu = cpu;
		set_cpus_allowed_ptr(actors[0].worker, cpumask_of(!cpu));
	}
}

void note_arming(void)
{
	armed_cpu = raw_smp_processor_id();
}

/* The other actor goes on after a callback, or when a thread of the background sleeps. */
void end_callback(void)
{
	if (turn != 1)
		return;
	callbacks_run++;
	actors[1].role = ROLE_OTHER;
	/* A callback may take another path than it did before, and never come to its switch. */
	if (plan.switches[next_switch].actor == 1 && callbacks_run > MAX_CALLBACKS)
		next_switch = plan.nr_switches;
	if (plan.switches[next_switch].actor == 1 ||
	    (--callbacks_due && callbacks_run <= MAX_FOLLOW_UPS))
		return;
	/* A timer that arms itself would otherwise hold up its CPU for as long as actor 0 runs. */
	background_is_free = ++background_turns >= 2 && next_switch == plan.nr_switches;
	give_turn(&actors[0]);
}

/* gdb has a breakpoint here. */
noinline void kernrig_switch(void)
{
	barrier();
}

/* Is called before an access or a call. Returns whether that was recorded. */
bool reach_point(struct event *event)
{
	struct actor *actor = current_actor(), *other;
	enum role role = event->detail;
	bool waits, recorded;
	u32 nth;

	if (!actor)
		return false;
	other = other_than(actor);
	event->actor = actor - actors;
	leave_armed_cpu(actor);
	waits = can_wait(actor);
	if (waits && !may_run(actor))
		await_turn(actor);
	make_room(actor);

	nth = visit(actor, event->site);
	actor->progress++;
	waits = waits && other->state != ENDED;
	if (plan.switches[next_switch].actor == event->actor &&
	    plan.switches[next_switch].site == event->site &&
	    plan.switches[next_switch].nth == nth && waits) {
		next_switch++;
		record((struct event){ event->site, EVENT_SWITCH, event->actor });
		kernrig_switch();
		yield_turn(actor);
	}
	if (waits && atomic_read(&other->waiting) &&
	    (is_taken(event) || is_busy_waiting(actor, event))) {
		record((struct event){ event->site, EVENT_BLOCKED, event->actor });
		yield_turn(actor);
	}
	actor->role = role;

	recorded = (nth && nth <= PER_SITE) || role == ROLE_LOCK || role == ROLE_SPIN ||
		   role == ROLE_UNLOCK;
	if (recorded)
		record(*event);
	else if (nth == PER_SITE + 1)
		record((struct event){ event->site, EVENT_LOST, event->actor });
	if (is_background(actor) && (role == ROLE_RAISE || role == ROLE_QUEUE))
		callbacks_due++;
	if (is_background(actor) && in_task() && !(current->flags & PF_WQ_WORKER) &&
	    (role == ROLE_WAIT || role == ROLE_MSLEEP) && actor->progress > 1)
		end_callback();
	return recorded;
}

bool in_background(void)
{
	return scheduling && plan.background_ms && current_actor() == &actors[1];
}
