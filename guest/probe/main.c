// SPDX-License-Identifier: GPL-2.0
/*
 * Provides the hooks that an instrumented module calls, and keeps a list of what they see.
 *
 * /sys/kernel/debug/kernrig_probe takes the commands of probe.h. A read returns the events so far
 * and empties the list. harness/run/probe/ is the other side.
 */
#include <linux/debugfs.h>
#include <linux/kmemleak.h>
#include <linux/panic_notifier.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#include "probe.h"

#define MAX_EVENTS	65536
/* Marks always have room, because the host counts them. */
#define ROOM_FOR_MARKS	8192
#define PRINTED_EVENTS	200

static struct event *events;
static atomic_t taken;

unsigned int nr_events(void)
{
	return min(atomic_read(&taken), MAX_EVENTS);
}

void record(struct event event)
{
	int limit = event.type == EVENT_MARK ? MAX_EVENTS : MAX_EVENTS - ROOM_FOR_MARKS;
	int index;

	if (atomic_read(&taken) >= limit)
		return;
	index = atomic_fetch_inc(&taken);
	if (index == MAX_EVENTS - ROOM_FOR_MARKS - 1 && event.type != EVENT_MARK)
		event.type = EVENT_LOST;
	if (index < MAX_EVENTS)
		events[index] = event;
}

static ssize_t probe_read(struct file *file, char __user *to, size_t size, loff_t *pos)
{
	unsigned int count = min_t(size_t, size / sizeof(*events), nr_events());
	unsigned int end;

	if (copy_to_user(to, events, count * sizeof(*events)))
		return -EFAULT;
	/* A callback may have added events meanwhile. */
	do {
		end = atomic_read(&taken);
		memmove(events, events + count,
			(min_t(unsigned int, end, MAX_EVENTS) - count) * sizeof(*events));
	} while (atomic_cmpxchg(&taken, end, min_t(unsigned int, end, MAX_EVENTS) - count) != end);
	return count * sizeof(*events);
}

static long probe_ioctl(struct file *file, unsigned int command, unsigned long arg)
{
	struct plan plan;

	switch (command) {
	case PROBE_MARK:
		return mark(arg);
	case PROBE_FILL:
		return fill_with(arg);
	case PROBE_PLAN:
		if (copy_from_user(&plan, (void __user *)arg, sizeof(plan)))
			return -EFAULT;
		return plan_schedule(&plan);
	case PROBE_JOIN:
		return join_schedule(arg & 1, arg & JOIN_PATIENT);
	case PROBE_END:
		return end_actor(arg & 1);
	case PROBE_FINISH:
		return finish_schedule() ?: nr_events();
	default:
		return -ENOTTY;
	}
}

static int probe_release(struct inode *inode, struct file *file)
{
	abandon_schedule();
	return 0;
}

static const struct file_operations probe_fops = {
	.owner = THIS_MODULE,
	.read = probe_read,
	.unlocked_ioctl = probe_ioctl,
	.release = probe_release,
};

/* After a crash, only the console can tell the host which schedule led to it. */
static int print_schedule(struct notifier_block *block, unsigned long action, void *text)
{
	unsigned int i, count = nr_events();

	scheduling = false;
	for (i = 0; i < count; i++)
		if (events[i].type >= EVENT_READ &&
		    (i < PRINTED_EVENTS / 2 || i + PRINTED_EVENTS / 2 >= count ||
		     events[i].type == EVENT_SWITCH))
			pr_emerg("kernrig_probe: event %24phN\n", &events[i]);
	return NOTIFY_DONE;
}

static struct notifier_block panic_block = { .notifier_call = print_schedule };

/* There is no exit function: the module stays loaded for as long as the kernel runs. */
static int __init probe_init(void)
{
	events = vmalloc(MAX_EVENTS * sizeof(*events));
	if (!events || coverage_init()) {
		vfree(events);
		return -ENOMEM;
	}
	/* Otherwise kmemleak would take the addresses in the events for references. */
	kmemleak_no_scan(events);
	atomic_notifier_chain_register(&panic_notifier_list, &panic_block);
	debugfs_create_file_unsafe(KBUILD_MODNAME, 0600, NULL, NULL, &probe_fops);
	return 0;
}
module_init(probe_init);

MODULE_DESCRIPTION("Observes and schedules the code of an instrumented module");
MODULE_LICENSE("GPL");
/* The kernel logs only the first out-of-tree taint, which should name the module under test. */
MODULE_INFO(intree, "Y");
