// SPDX-License-Identifier: GPL-2.0
/* Bad accesses, undefined behaviour and leaks. */
#include <linux/cdev.h>
#include <linux/slab.h>
#include <linux/timer.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>
#include <linux/workqueue.h>

#include "fault.h"

#define NOTE_MAX 64

static ssize_t overflow_write(struct file *file, const char __user *buf,
			      size_t count, loff_t *pos)
{
	size_t len = min_t(size_t, count, NOTE_MAX);
	char *note = kzalloc(fixed ? len + 1 : len, GFP_KERNEL);

	if (!note)
		return -ENOMEM;
	OPTIMIZER_HIDE_VAR(note);
	note[len] = '\n';
	kfree(note);
	return count;
}

static ssize_t stale_write(struct file *file, const char __user *buf,
			   size_t count, loff_t *pos)
{
	size_t *stored = kmalloc(sizeof(*stored), GFP_KERNEL);

	if (!stored)
		return -ENOMEM;
	*stored = count;
	if (!fixed)
		kfree(stored);
	OPTIMIZER_HIDE_VAR(stored);
	*pos = READ_ONCE(*stored);
	if (fixed)
		kfree(stored);
	return count;
}

static ssize_t shift_write(struct file *file, const char __user *buf,
			   size_t count, loff_t *pos)
{
	unsigned int bit = fixed ? count % 32 : 32 + count % 32;

	OPTIMIZER_HIDE_VAR(bit);
	*pos = 1U << bit;
	return count;
}

static ssize_t overrun_read(struct file *file, char __user *buf,
			    size_t count, loff_t *pos)
{
	static const char text[] = "more than was asked for\n";

	if (fixed)
		return simple_read_from_buffer(buf, count, pos, text,
					       sizeof(text) - 1);
	if (copy_to_user(buf, text, sizeof(text) - 1))
		return -EFAULT;
	return min(count, sizeof(text) - 1);
}

static void ring(struct timer_list *timer)
{
}

static ssize_t armed_write(struct file *file, const char __user *buf,
			   size_t count, loff_t *pos)
{
	struct timer_list *alarm = kmalloc(sizeof(*alarm), GFP_KERNEL);

	if (!alarm)
		return -ENOMEM;
	timer_setup(alarm, ring, 0);
	mod_timer(alarm, jiffies + 3600 * HZ);
	if (fixed)
		timer_delete_sync(alarm);
	kfree(alarm);
	return count;
}

static ssize_t leak_write(struct file *file, const char __user *buf,
			  size_t count, loff_t *pos)
{
	char *lost = kzalloc(NOTE_MAX, GFP_KERNEL);

	if (!lost)
		return -ENOMEM;
	if (fixed)
		kfree(lost);
	return count;
}

/* The kernel allocates on the module's behalf, so only kmemleak sees it. */
static ssize_t helper_leak_write(struct file *file, const char __user *buf,
				 size_t count, loff_t *pos)
{
	struct cdev *cdev = cdev_alloc();

	if (!cdev)
		return -ENOMEM;
	if (fixed)
		kobject_put(&cdev->kobj);
	return count;
}

/*
 * No defect: each parcel is freed, but as late as the kernel allows, and
 * some only after the module's exit function has returned.
 */
struct parcel {
	struct list_head link;
	struct rcu_head rcu;
	struct work_struct work;
	void *pages;
};

/* parcels_lock guards parcels. */
static DEFINE_SPINLOCK(parcels_lock);
static LIST_HEAD(parcels);

static ssize_t deferred_write(struct file *file, const char __user *buf,
			      size_t count, loff_t *pos)
{
	struct parcel *parcel = kzalloc(sizeof(*parcel), GFP_KERNEL);

	if (!parcel)
		return -ENOMEM;
	parcel->pages = vmalloc(PAGE_SIZE);
	if (!parcel->pages) {
		kfree(parcel);
		return -ENOMEM;
	}
	spin_lock(&parcels_lock);
	list_add(&parcel->link, &parcels);
	spin_unlock(&parcels_lock);
	return count;
}

static void free_after_grace(struct rcu_head *rcu)
{
	kfree(container_of(rcu, struct parcel, rcu));
}

static void free_in_worker(struct work_struct *work)
{
	kfree(container_of(work, struct parcel, work));
}

static struct workqueue_struct *parcel_queue;

/* The nodes are gone by now, so nothing else touches the list. */
static void free_parcels(void)
{
	struct parcel *parcel, *next;
	unsigned int i = 0;

	list_for_each_entry_safe(parcel, next, &parcels, link) {
		vfree(parcel->pages);
		switch (i++ % 3) {
		case 0:
			kfree_rcu(parcel, rcu);
			break;
		case 1:
			call_rcu(&parcel->rcu, free_after_grace);
			break;
		default:
			INIT_WORK(&parcel->work, free_in_worker);
			queue_work(parcel_queue, &parcel->work);
		}
	}
	/* These callbacks are the module's code; that of kfree_rcu() is not. */
	if (i > 1)
		rcu_barrier();
	destroy_workqueue(parcel_queue);
}

static struct miscdevice nodes[] = {
	FAULT_NODE("overflow", write, overflow_write),
	FAULT_NODE("stale", write, stale_write),
	FAULT_NODE("shift", write, shift_write),
	FAULT_NODE("overrun", read, overrun_read),
	FAULT_NODE("armed", write, armed_write),
	FAULT_NODE("leak", write, leak_write),
	FAULT_NODE("helper-leak", write, helper_leak_write),
	FAULT_NODE("deferred", write, deferred_write),
};

static int __init memory_init(void)
{
	int err;

	parcel_queue = alloc_workqueue("fault_parcels", WQ_UNBOUND, 0);
	if (!parcel_queue)
		return -ENOMEM;
	err = fault_add_nodes(nodes, ARRAY_SIZE(nodes));
	if (err)
		free_parcels();
	return err;
}
module_init(memory_init);

static void __exit memory_exit(void)
{
	fault_remove_nodes(nodes, ARRAY_SIZE(nodes));
	free_parcels();
}
module_exit(memory_exit);

MODULE_DESCRIPTION("Deliberate memory errors and leaks");
MODULE_LICENSE("GPL");
