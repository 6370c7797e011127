// SPDX-License-Identifier: GPL-2.0
/*
 * Shows whether kernel code can be preempted. Reading a file in /sys/kernel/spin
 * makes a worker runnable on the reader's CPU, and never offers it that CPU.
 */
#include <linux/irqflags.h>
#include <linux/jiffies.h>
#include <linux/kobject.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/preempt.h>
#include <linux/sched.h>
#include <linux/smp.h>
#include <linux/sysfs.h>
#include <linux/workqueue.h>

#define WAKEUPS		32
#define MAX_TICKS	25

static bool no_preempt;
module_param(no_preempt, bool, 0444);
MODULE_PARM_DESC(no_preempt, "Turn preemption off in the loop, as a control");

static struct kobject *spin_dir;

/* Gives rival and rival_ran to one reader at a time. */
static DEFINE_MUTEX(rival_lock);
static bool rival_ran;

static void run_rival(struct work_struct *work)
{
	WRITE_ONCE(rival_ran, true);
}

static DECLARE_DELAYED_WORK(rival, run_rival);

/* Counts changes of jiffies, so that a stall of a virtual CPU is one tick. */
static void spin_for_rival(void)
{
	unsigned int ticks = MAX_TICKS;
	unsigned long last = jiffies;

	while (ticks && !READ_ONCE(rival_ran)) {
		unsigned long now = jiffies;

		if (now != last)
			ticks--;
		last = now;
		cpu_relax();
	}
}

/* Whether a task that a timer wakes gets to interrupt a busy loop. */
static ssize_t loop_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	bool ran;

	mutex_lock(&rival_lock);
	WRITE_ONCE(rival_ran, false);
	migrate_disable();
	if (no_preempt)
		preempt_disable();

	queue_delayed_work_on(smp_processor_id(), system_highpri_wq, &rival, 2);
	spin_for_rival();
	ran = READ_ONCE(rival_ran);

	if (no_preempt)
		preempt_enable();
	migrate_enable();
	flush_delayed_work(&rival);
	mutex_unlock(&rival_lock);

	return sysfs_emit(buf, "%s\n", ran ? "preempted" : "undisturbed");
}

/* Interrupts are off so that nothing but this wake-up can ask for the CPU. */
static bool wakeup_demands_cpu(void)
{
	bool before, after;

	preempt_disable();
	local_irq_disable();
	before = need_resched();
	queue_delayed_work_on(smp_processor_id(), system_highpri_wq, &rival, 0);
	after = need_resched();
	local_irq_enable();
	preempt_enable();

	flush_delayed_work(&rival);
	return after && !before;
}

/*
 * The percentage of wake-ups that send the waker into the scheduler at once. Lazy
 * preemption also interrupts the loop above, but leaves this to the next tick.
 */
static ssize_t wakeups_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	unsigned int i, at_once = 0;

	mutex_lock(&rival_lock);
	for (i = 0; i < WAKEUPS; i++)
		at_once += wakeup_demands_cpu();
	mutex_unlock(&rival_lock);

	return sysfs_emit(buf, "%u\n", 100 * at_once / WAKEUPS);
}

static struct kobj_attribute loop_attr = __ATTR_RO_MODE(loop, 0400);
static struct kobj_attribute wakeups_attr = __ATTR_RO_MODE(wakeups, 0400);

static struct attribute *spin_attrs[] = {
	&loop_attr.attr,
	&wakeups_attr.attr,
	NULL,
};

static const struct attribute_group spin_group = {
	.attrs = spin_attrs,
};

static int __init spin_init(void)
{
	int err;

	spin_dir = kobject_create_and_add("spin", kernel_kobj);
	if (!spin_dir)
		return -ENOMEM;
	err = sysfs_create_group(spin_dir, &spin_group);
	if (err)
		kobject_put(spin_dir);
	return err;
}
module_init(spin_init);

static void __exit spin_exit(void)
{
	/* This waits for the readers, and each has flushed the rival. */
	sysfs_remove_group(spin_dir, &spin_group);
	kobject_put(spin_dir);
}
module_exit(spin_exit);

MODULE_DESCRIPTION("Shows whether kernel code can be preempted");
MODULE_LICENSE("GPL");
