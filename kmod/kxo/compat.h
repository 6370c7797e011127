/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Kernel interfaces that moved. The preprocessor cannot see functions or enums,
 * so these go by version; the old ones remain where stable trees add the new.
 */
#ifndef KXO_COMPAT_H
#define KXO_COMPAT_H

#include <linux/hrtimer.h>
#include <linux/interrupt.h>
#include <linux/version.h>
#include <linux/workqueue.h>

static inline void kxo_timer_setup(struct hrtimer *timer,
				   enum hrtimer_restart (*fn)(struct hrtimer *))
{
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 13, 0)
	hrtimer_setup(timer, fn, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
#else
	hrtimer_init(timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
	timer->function = fn;
#endif
}

/* A bottom half: BH work where there is such a thing, else a tasklet. */
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 9, 0)
#define kxo_bh			work_struct
#define kxo_bh_setup(bh, fn)	INIT_WORK(bh, fn)
#define kxo_bh_schedule(bh)	queue_work(system_bh_wq, bh)
#define kxo_bh_finish(bh)	flush_work(bh)
#else
#define kxo_bh			tasklet_struct
#define kxo_bh_setup(bh, fn)	tasklet_setup(bh, fn)
#define kxo_bh_schedule(bh)	tasklet_schedule(bh)
#define kxo_bh_finish(bh)	tasklet_kill(bh)
#endif

#endif
