// SPDX-License-Identifier: GPL-2.0
/*
 * Remembers where each timer and delayed work of a tracked module was last armed. The kernel's
 * report of one that outlives its module has no frame of that module, so this logs the place.
 */
#include <linux/hash.h>
#include <linux/hrtimer.h>
#include <linux/uaccess.h>
#include <linux/workqueue.h>

#include "tracker.h"

#define ARMED_BITS	8

/* An entry may be overwritten, which only loses a place. */
static struct armed {
	/* The address is inverted, so that kmemleak does not take it for a reference. */
	unsigned long hidden;
	struct site *site;
	bool is_hrtimer;
} armed[1 << ARMED_BITS];

static void remember(void *timer, void *callback, bool is_hrtimer)
{
	struct site *site;

	if ((unsigned long)callback < MODULES_VADDR || (unsigned long)callback >= MODULES_END)
		return;
	site = current_site();
	if (site)
		armed[hash_ptr(timer, ARMED_BITS)] =
			(struct armed){ ~(unsigned long)timer, site, is_hrtimer };
}

void on_timer_start(void *data, struct timer_list *timer)
{
	void *callback = timer->function;

	if (timer->function == delayed_work_timer_fn)
		callback = container_of(timer, struct delayed_work, timer)->work.func;
	remember(timer, callback, false);
}

void on_hrtimer_start(void *data, struct hrtimer *timer)
{
	remember(timer, timer->function, true);
}

static bool is_pending(const struct armed *entry)
{
	void *address = (void *)~entry->hidden;
	struct timer_list timer;
	struct hrtimer hrtimer;
	void *link;

	if (entry->is_hrtimer)
		return !copy_from_kernel_nofault(&hrtimer, address, sizeof(hrtimer)) &&
		       hrtimer_is_queued(&hrtimer);
	/* The memory may have been freed and used again, so the list has to lead back here. */
	return !copy_from_kernel_nofault(&timer, address, sizeof(timer)) && timer_pending(&timer) &&
	       !copy_from_kernel_nofault(&link, timer.entry.pprev, sizeof(link)) && link == address;
}

void log_pending_timers(void)
{
	struct armed *entry;

	for (entry = armed; entry < armed + ARRAY_SIZE(armed); entry++) {
		if (!entry->site || !site_is_unloaded(entry->site))
			continue;
		if (is_pending(entry))
			pr_info("kernrig_tracker: a pending timer was armed at %s\n",
				entry->site->caller);
		entry->site = NULL;
	}
}
