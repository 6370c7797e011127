// SPDX-License-Identifier: GPL-2.0
/* Defects in init code, in exit code and after unload; defect= picks one. */
#include <linux/cdev.h>
#include <linux/completion.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/timer.h>

#include "fault.h"

static char defect[16];
module_param_string(defect, defect, sizeof(defect), 0444);
MODULE_PARM_DESC(defect, "init-{warning,oops,positive,leak,helper,hang}, exit-{warning,hang} or timer");

static bool chosen(const char *name)
{
	return !strcmp(defect, name);
}

static DECLARE_COMPLETION(device_idle);

/* On the heap, so that the callback is all that the unload takes away. */
static struct timer_list *heartbeat;

static void beat(struct timer_list *timer)
{
	mod_timer(timer, jiffies + HZ / 5);
}

static int __init start_heartbeat(void)
{
	heartbeat = kmalloc(sizeof(*heartbeat), GFP_KERNEL);
	if (!heartbeat)
		return -ENOMEM;
	timer_setup(heartbeat, beat, 0);
	mod_timer(heartbeat, jiffies + HZ / 5);
	return 0;
}

static int __init probe_absent_device(void)
{
	void *buffer = kzalloc(128, GFP_KERNEL);

	if (!buffer)
		return -ENOMEM;
	if (fixed)
		kfree(buffer);
	return -ENODEV;
}

static int __init prepare_cdev(void)
{
	struct cdev *cdev = cdev_alloc();

	if (!cdev)
		return -ENOMEM;
	if (fixed)
		kobject_put(&cdev->kobj);
	return 0;
}

static int __init life_init(void)
{
	int *setting = NULL;

	pr_info("fault_life: init with defect=%s\n", defect);
	OPTIMIZER_HIDE_VAR(setting);
	if (fixed)
		complete_all(&device_idle);

	WARN_ON(chosen("init-warning") && !fixed);
	if (chosen("init-oops") && (!fixed || setting))
		*setting = 1;
	if (chosen("init-hang"))
		wait_for_completion(&device_idle); /* before the first use */
	if (chosen("init-positive"))
		return fixed ? 0 : 1;
	if (chosen("init-leak"))
		return probe_absent_device();
	if (chosen("init-helper"))
		return prepare_cdev();
	if (chosen("timer"))
		return start_heartbeat();
	return 0;
}
module_init(life_init);

static void __exit life_exit(void)
{
	WARN_ON(chosen("exit-warning") && !fixed);
	if (chosen("exit-hang"))
		wait_for_completion(&device_idle); /* after the last use */
	if (heartbeat && fixed) {
		timer_delete_sync(heartbeat);
		kfree(heartbeat);
	}
}
module_exit(life_exit);

MODULE_DESCRIPTION("Deliberate defects at load and unload");
MODULE_LICENSE("GPL");
