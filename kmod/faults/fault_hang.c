// SPDX-License-Identifier: GPL-2.0
/* Writes that never return, each in its own way, and one that stalls a CPU. */
#include <linux/completion.h>
#include <linux/delay.h>
#include <linux/mutex.h>
#include <linux/rcupdate.h>
#include <linux/sched.h>
#include <linux/workqueue.h>

#include "fault.h"

static ssize_t blocked_write(struct file *file, const char __user *buf,
			     size_t count, loff_t *pos)
{
	DECLARE_COMPLETION_ONSTACK(reply);

	if (fixed)
		complete(&reply);
	wait_for_completion(&reply);
	return count;
}

/* These guard nothing. The rule is to take left before right. */
static DEFINE_MUTEX(left);
static DEFINE_MUTEX(right);
static DECLARE_COMPLETION(partner_ready);

static void partner_work(struct work_struct *work)
{
	struct mutex *first = fixed ? &left : &right;
	struct mutex *second = fixed ? &right : &left;

	mutex_lock(first);
	if (!fixed)
		complete(&partner_ready);
	mutex_lock(second);
	mutex_unlock(second);
	mutex_unlock(first);
}

static DECLARE_WORK(partner, partner_work);

static ssize_t deadlock_write(struct file *file, const char __user *buf,
			      size_t count, loff_t *pos)
{
	mutex_lock(&left);
	/* The twin must not wait: the partner's last run may still need left. */
	if (schedule_work(&partner) && !fixed)
		wait_for_completion(&partner_ready);
	mutex_lock(&right);
	mutex_unlock(&right);
	mutex_unlock(&left);
	flush_work(&partner);
	return count;
}

/* Each loop stands on one line, so that every sample of it gives that line. */
#define spin_until(condition) do { cpu_relax(); } while (!(condition))

static ssize_t spin_write(struct file *file, const char __user *buf,
			  size_t count, loff_t *pos)
{
	bool ready = fixed;

	spin_until(READ_ONCE(ready));
	return count;
}

static ssize_t dead_write(struct file *file, const char __user *buf,
			  size_t count, loff_t *pos)
{
	bool acknowledged = fixed;

	local_irq_disable();
	spin_until(READ_ONCE(acknowledged));
	local_irq_enable();
	return count;
}

/* Interrupts are off nearly all the time, and yet the CPU serves them. */
static noinline bool poll_slowly(bool *ready)
{
	local_irq_disable();
	udelay(200);
	local_irq_enable();
	return READ_ONCE(*ready);
}

static ssize_t flicker_write(struct file *file, const char __user *buf,
			     size_t count, loff_t *pos)
{
	bool ready = fixed;

	preempt_disable();
	spin_until(poll_slowly(&ready));
	preempt_enable();
	return count;
}

static bool relent;
module_param(relent, bool, 0644);
MODULE_PARM_DESC(relent, "End the stall before its minute is over");

static ssize_t stall_write(struct file *file, const char __user *buf,
			   size_t count, loff_t *pos)
{
	unsigned long end = jiffies + (fixed ? 1 : 60 * HZ);

	preempt_disable();
	/* RCU notices a stall only while it waits for a grace period. */
	start_poll_synchronize_rcu();
	spin_until(READ_ONCE(relent) || time_after(jiffies, end));
	preempt_enable();
	return count;
}

static struct miscdevice nodes[] = {
	FAULT_NODE("blocked", write, blocked_write),
	FAULT_NODE("deadlock", write, deadlock_write),
	FAULT_NODE("spin", write, spin_write),
	FAULT_NODE("dead", write, dead_write),
	FAULT_NODE("flicker", write, flicker_write),
	FAULT_NODE("stall", write, stall_write),
};

static int __init hang_init(void)
{
	/* Leave the deadlock for the host to find; fault_locking tests lockdep. */
	lockdep_set_novalidate_class(&left);
	lockdep_set_novalidate_class(&right);
	return fault_add_nodes(nodes, ARRAY_SIZE(nodes));
}
module_init(hang_init);

static void __exit hang_exit(void)
{
	fault_remove_nodes(nodes, ARRAY_SIZE(nodes));
}
module_exit(hang_exit);

MODULE_DESCRIPTION("Deliberate hangs and a stall");
MODULE_LICENSE("GPL");
