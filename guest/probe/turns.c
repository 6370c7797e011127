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
#include <linux/hrtimer.h>
#include <linux/sched/signal.h>

#include "schedule.h"

bool descends_from(struct task_struct *task, struct task_struct *worker)
{
	rcu_read_lock();
	while (task != worker && task->pid > 1)
		task = rcu_dereference(task->real_parent);
	rcu_read_unlock();
	return task == worker;
}

bool can_sleep(void)
{
	return preemptible() && !rcu_preempt_depth() && task_is_running(current) &&
	       !pagefault_disabled() && !(arch_local_save_flags() & X86_EFLAGS_AC);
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

void give_turn(struct actor *actor)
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

bool may_run(struct actor *actor)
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

void await_turn(struct actor *actor)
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

void yield_turn(struct actor *actor)
{
	give_turn(other_than(actor));
	await_turn(actor);
}
