// SPDX-License-Identifier: GPL-2.0
/* Locks that are misused or missing, in ways that do not hang. */
#include <linux/delay.h>
#include <linux/mutex.h>
#include <linux/rcupdate.h>
#include <linux/sched.h>
#include <linux/spinlock.h>
#include <linux/uaccess.h>
#include <linux/workqueue.h>

#include "fault.h"

/* These guard nothing. The rule is to take outer before inner. */
static DEFINE_MUTEX(outer);
static DEFINE_MUTEX(inner);

static ssize_t inversion_write(struct file *file, const char __user *buf,
			       size_t count, loff_t *pos)
{
	struct mutex *first = fixed ? &outer : &inner;
	struct mutex *second = fixed ? &inner : &outer;

	mutex_lock(&outer);
	mutex_lock(&inner);
	mutex_unlock(&inner);
	mutex_unlock(&outer);

	mutex_lock(first);
	mutex_lock(second);
	mutex_unlock(second);
	mutex_unlock(first);
	return count;
}

/* Guards nothing. */
static DEFINE_MUTEX(session);

static ssize_t held_write(struct file *file, const char __user *buf,
			  size_t count, loff_t *pos)
{
	if (!mutex_trylock(&session))
		return -EBUSY;
	if (fixed)
		mutex_unlock(&session);
	return count;
}

/* RCU guards greeting. */
static const char __rcu *greeting = RCU_INITIALIZER(&"hello"[0]);

static ssize_t rcu_write(struct file *file, const char __user *buf,
			 size_t count, loff_t *pos)
{
	if (fixed)
		rcu_read_lock();
	*pos = strlen(rcu_dereference(greeting));
	if (fixed)
		rcu_read_unlock();
	return count;
}

/* The copy could sleep, though it does not here. */
static ssize_t sleep_write(struct file *file, const char __user *buf,
			   size_t count, loff_t *pos)
{
	char byte;
	int err = 0;

	if (!count)
		return 0;
	if (fixed)
		err = get_user(byte, buf);
	preempt_disable();
	if (!fixed)
		err = copy_from_user(&byte, buf, 1);
	preempt_enable();
	return err ? -EFAULT : count;
}

static ssize_t schedule_write(struct file *file, const char __user *buf,
			      size_t count, loff_t *pos)
{
	if (!fixed)
		preempt_disable();
	msleep(20);
	/* The scheduler has set the count right again, after its report. */
	return count;
}

/* total_lock guards total, but only the twin takes it. */
static DEFINE_SPINLOCK(total_lock);
static unsigned long total;
/* race_lock admits one writer to the rival. */
static DEFINE_MUTEX(race_lock);
static atomic_t rival_rounds;
static atomic_t rival_wanted;

static noinline void count_up(void)
{
	if (fixed)
		spin_lock(&total_lock);
	total++;
	if (fixed)
		spin_unlock(&total_lock);
}

static void count_round(void)
{
	int i;

	for (i = 0; i < 1000; i++)
		count_up();
	cond_resched();
}

static void rival_work(struct work_struct *work)
{
	while (atomic_read(&rival_wanted)) {
		count_round();
		atomic_inc(&rival_rounds);
	}
}

static DECLARE_WORK(rival, rival_work);

/*
 * A busy host runs the virtual CPUs in turns, so time proves no overlap.
 * Count the rounds during which the rival was seen to move.
 */
static ssize_t race_write(struct file *file, const char __user *buf,
			  size_t count, loff_t *pos)
{
	unsigned int cpu, overlaps = 0;
	int before;

	mutex_lock(&race_lock);
	migrate_disable();
	cpu = cpumask_any_but(cpu_online_mask, smp_processor_id());
	if (cpu < nr_cpu_ids) {
		atomic_set(&rival_wanted, 1);
		schedule_work_on(cpu, &rival);
		while (overlaps < 200) {
			before = atomic_read(&rival_rounds);
			count_round();
			overlaps += atomic_read(&rival_rounds) != before;
		}
		atomic_set(&rival_wanted, 0);
	}
	migrate_enable();
	flush_work(&rival);
	mutex_unlock(&race_lock);
	return cpu < nr_cpu_ids ? count : -ENODEV;
}

static struct miscdevice nodes[] = {
	FAULT_NODE("inversion", write, inversion_write),
	FAULT_NODE("held", write, held_write),
	FAULT_NODE("rcu", write, rcu_write),
	FAULT_NODE("sleep", write, sleep_write),
	FAULT_NODE("schedule", write, schedule_write),
	FAULT_NODE("race", write, race_write),
};

static int __init locking_init(void)
{
	return fault_add_nodes(nodes, ARRAY_SIZE(nodes));
}
module_init(locking_init);

static void __exit locking_exit(void)
{
	fault_remove_nodes(nodes, ARRAY_SIZE(nodes));
}
module_exit(locking_exit);

MODULE_DESCRIPTION("Deliberate locking errors and a data race");
MODULE_LICENSE("GPL");
