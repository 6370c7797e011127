// SPDX-License-Identifier: GPL-2.0
/* Defects that every kernel reports, whatever its configuration. */
#include <linux/refcount.h>
#include <linux/sched.h>
#include <linux/timer.h>

#include "fault.h"

struct account {
	size_t bytes;
};

static ssize_t panic_write(struct file *file, const char __user *buf,
			   size_t count, loff_t *pos)
{
	if (!fixed)
		panic("cannot store %zu bytes", count);
	return count;
}

static ssize_t oops_write(struct file *file, const char __user *buf,
			  size_t count, loff_t *pos)
{
	struct account *account = NULL;

	/* Stands for a lookup that found nothing. */
	OPTIMIZER_HIDE_VAR(account);
	if (fixed && !account)
		return count;
	account->bytes = count;
	return count;
}

static ssize_t wild_write(struct file *file, const char __user *buf,
			  size_t count, loff_t *pos)
{
	struct account *removed = LIST_POISON1;

	OPTIMIZER_HIDE_VAR(removed);
	if (fixed && removed == LIST_POISON1)
		return count;
	removed->bytes = count;
	return count;
}

static ssize_t bug_write(struct file *file, const char __user *buf,
			 size_t count, loff_t *pos)
{
	if (!fixed)
		BUG_ON(count > 0);
	return count;
}

static ssize_t warning_write(struct file *file, const char __user *buf,
			     size_t count, loff_t *pos)
{
	if (fixed)
		pr_warn("fault: WARNING: this line is no BUG: and no Oops\n");
	else
		WARN(count > 0, "fault: %zu bytes were not expected\n", count);
	return count;
}

/* The WARN is the kernel's, and the defect its caller's. */
static ssize_t refcount_write(struct file *file, const char __user *buf,
			      size_t count, loff_t *pos)
{
	refcount_t users;

	refcount_set(&users, fixed ? 1 : 0);
	refcount_inc(&users);
	return count;
}

static ssize_t dump_write(struct file *file, const char __user *buf,
			  size_t count, loff_t *pos)
{
	if (!fixed)
		dump_stack();
	return count;
}

/* A report from an interrupt, which has no task of its own to blame. */
static void expire(struct timer_list *timer)
{
	WARN_ON(!fixed);
}

static DEFINE_TIMER(expiry, expire);

static ssize_t timer_write(struct file *file, const char __user *buf,
			   size_t count, loff_t *pos)
{
	mod_timer(&expiry, jiffies);
	while (timer_pending(&expiry))
		schedule_timeout_uninterruptible(1);
	timer_delete_sync(&expiry);
	return count;
}

static struct miscdevice nodes[] = {
	FAULT_NODE("panic", write, panic_write),
	FAULT_NODE("oops", write, oops_write),
	FAULT_NODE("wild", write, wild_write),
	FAULT_NODE("bug", write, bug_write),
	FAULT_NODE("warning", write, warning_write),
	FAULT_NODE("refcount", write, refcount_write),
	FAULT_NODE("dump", write, dump_write),
	FAULT_NODE("timer", write, timer_write),
};

static int __init crash_init(void)
{
	return fault_add_nodes(nodes, ARRAY_SIZE(nodes));
}
module_init(crash_init);

static void __exit crash_exit(void)
{
	fault_remove_nodes(nodes, ARRAY_SIZE(nodes));
}
module_exit(crash_exit);

MODULE_DESCRIPTION("Deliberate panics, oopses and warnings");
MODULE_LICENSE("GPL");
