// SPDX-License-Identifier: GPL-2.0
/*
 * Lets two actors take turns in the module under test. An actor is a worker of the agent with the
 * processes that it starts, or the background: the module's timers, tasklets, work and threads.
 *
 * The actors have a CPU each, and the one without the turn waits in its next hook. Nothing else is
 * done to it, and an interrupt or a slow CPU could delay it in the same way. So every schedule is
 * one that a real machine can have, whatever locks the actor holds.
 *
 * The waiting actor watches the other, and takes the turn if that one is blocked. A wrong guess
 * there only gives another real schedule.
 */
#include <linux/hash.h>
#include <linux/hrtimer.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/wait.h>

#include "probe.h"

#define SITE_BITS	11
/* A site in a loop is recorded this often. It can still be switched at later. */
#define PER_SITE	16
/* A callback's turn includes the tasklets and work that it queues, up to this many. */
#define MAX_FOLLOW_UPS	4
#define MAX_CALLBACKS	32
/* This many loads in a row from the same few addresses are a busy wait. */
#define BUSY_LOADS	200

/* A plan makes the actors ABSENT. */
enum state { ENDED, ABSENT, JOINED };

static struct actor {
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
} actors[2];

bool scheduling;
static struct plan plan;
static unsigned int turn, next_switch;
/* The callbacks that the background's turn has had, and those that it still awaits. */
static unsigned int callbacks_run, callbacks_due;
/* After two whole turns and the last switch, the background is left to itself. */
static unsigned int background_turns;
static bool background_is_free;
/* The CPU on which the module last armed a timer or raised a tasklet, and where that will run. */
static int armed_cpu = -1;
/* Guards the changes of the actors' states, so that none sees half a plan. */
static DEFINE_MUTEX(states);
/* Woken when a plan is made, and when an actor joins or ends. */
static DECLARE_WAIT_QUEUE_HEAD(changes);

static bool is_delay(enum role role)
{
	return role == ROLE_DELAY || role == ROLE_MSLEEP;
}

static struct actor *other_than(struct actor *actor)
{
	return &actors[actor == actors];
}

static bool is_background(struct actor *actor)
{
	return plan.background_ms && actor != actors;
}

static bool descends_from(struct task_struct *task, struct task_struct *worker)
{
	rcu_read_lock();
	while (task != worker && task->pid > 1)
		task = rcu_dereference(task->real_parent);
	rcu_read_unlock();
	return task == worker;
}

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

static bool can_sleep(void)
{
	return preemptible() && !rcu_preempt_depth() && task_is_running(current) &&
	       !pagefault_disabled() && !(arch_local_save_flags() & X86_EFLAGS_AC);
}

/* An interrupt on the CPU of actor 0 cannot wait for it. */
static bool can_wait(struct actor *actor)
{
	return !is_background(actor) || can_sleep() ||
	       !cpumask_test_cpu(raw_smp_processor_id(), actors[0].worker->cpus_ptr);
}

static bool is_active(struct actor *actor)
{
	struct task_struct *task;
	bool active;

	rcu_read_lock();
	if (is_background(actor)) {
		active = callback_is_active();
	} else {
		active = task_is_active(actor->worker);
		if (actor->patient)
			for_each_process(task)
				active |= task_is_active(task) &&
					  descends_from(task, actor->worker);
	}
	rcu_read_unlock();
	return active || atomic_read(&actor->waiting);
}

/* For how long @runner may reach no point before it counts as blocked. */
static unsigned int patience_ms(struct actor *runner, bool active, bool holds_up)
{
	bool waits = runner->role == ROLE_LOCK || runner->role == ROLE_WAIT;

	if (active)
		return !holds_up ? 5000 : waits ? 30 : 500;
	if (waits)
		return 0;
	if (runner->role == ROLE_SLEEP || is_delay(runner->role))
		return holds_up ? 30 : 300;
	if (is_background(runner))
		return callbacks_run && plan.switches[next_switch].actor != 1 ? 50 :
									     plan.background_ms;
	return runner->patient ? 500 : 3;
}

static void give_turn(struct actor *actor)
{
	struct task_struct *task;

	if (is_background(actor)) {
		actor->role = ROLE_OTHER;
		callbacks_run = 0;
		callbacks_due = 1;
	}
	smp_store_mb(turn, actor - actors);
	rcu_read_lock();
	task = READ_ONCE(actor->sleeper);
	if (task)
		wake_up_process(task);
	rcu_read_unlock();
}

static bool may_run(struct actor *actor)
{
	return !READ_ONCE(scheduling) || READ_ONCE(turn) == actor - actors ||
	       READ_ONCE(other_than(actor)->state) == ENDED;
}

static void nap(struct actor *actor)
{
	ktime_t period = NSEC_PER_MSEC;

	WRITE_ONCE(actor->sleeper, current);
	set_current_state(TASK_UNINTERRUPTIBLE);
	if (!may_run(actor))
		schedule_hrtimeout(&period, HRTIMER_MODE_REL);
	__set_current_state(TASK_RUNNING);
	WRITE_ONCE(actor->sleeper, NULL);
}

static void await_turn(struct actor *actor)
{
	struct actor *runner = other_than(actor);
	u64 start = ktime_get_mono_fast_ns(), since = start;
	unsigned long progress = READ_ONCE(runner->progress);
	bool sleeps = can_sleep(), was_active = true;

	atomic_inc(&actor->waiting);
	while (!may_run(actor)) {
		bool active, holds_up = !sleeps || is_background(actor);
		u64 now;

		if (sleeps)
			nap(actor);
		else
			cpu_relax();
		active = is_active(runner);
		now = ktime_get_mono_fast_ns();
		if (progress != READ_ONCE(runner->progress) || active != was_active)
			since = now;
		progress = READ_ONCE(runner->progress);
		was_active = active;
		if (fatal_signal_pending(current))
			scheduling = false;
		/* A CPU that spins for long would trip the kernel's watchdogs. */
		if (now - since <= (u64)patience_ms(runner, active, holds_up) * NSEC_PER_MSEC &&
		    (sleeps || now - start < 2 * NSEC_PER_SEC))
			continue;
		if (may_run(actor))
			break;
		record((struct event){ .type = EVENT_BLOCKED, runner - actors });
		give_turn(actor);
	}
	atomic_dec(&actor->waiting);
}

static void yield_turn(struct actor *actor)
{
	give_turn(other_than(actor));
	await_turn(actor);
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
static void leave_armed_cpu(struct actor *actor)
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
