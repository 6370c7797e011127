// SPDX-License-Identifier: GPL-2.0
/* A timer races the unload, which does not wait for it. Load this only in a virtual machine. */
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/timer.h>

static bool fixed;
module_param(fixed, bool, 0444);
MODULE_PARM_DESC(fixed, "Run the correct twin");

static unsigned long *ticks;

static void tick(struct timer_list *timer)
{
	mod_timer(timer, jiffies + HZ / 20);
	++*ticks;
}

static DEFINE_TIMER(ticker, tick);

static int __init ticker_init(void)
{
	ticks = kzalloc(sizeof(*ticks), GFP_KERNEL);
	if (!ticks)
		return -ENOMEM;
	mod_timer(&ticker, jiffies + HZ / 20);
	return 0;
}

static void __exit ticker_exit(void)
{
	if (fixed)
		timer_delete_sync(&ticker);
	else
		timer_delete(&ticker);
	kfree(ticks);
}

module_init(ticker_init);
module_exit(ticker_exit);

MODULE_DESCRIPTION("A timer races the unload");
MODULE_LICENSE("GPL");
