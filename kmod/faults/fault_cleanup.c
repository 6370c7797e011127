// SPDX-License-Identifier: GPL-2.0
/* What an exit function or an error path forgets; defect= picks one. */
#include <linux/kthread.h>
#include <linux/proc_fs.h>
#include <linux/slab.h>
#include <linux/string.h>

#include "fault.h"

static char defect[16];
module_param_string(defect, defect, sizeof(defect), 0444);
MODULE_PARM_DESC(defect, "node, thread, ownerless, unchecked or unwind");

static bool chosen(const char *name)
{
	return !strcmp(defect, name);
}

static struct task_struct *idler;
static int *first, *second;

static int idle(void *unused)
{
	for (;;) {
		set_current_state(TASK_IDLE);
		if (kthread_should_stop())
			break;
		schedule();
	}
	__set_current_state(TASK_RUNNING);
	return 0;
}

static const struct file_operations owned_fops = {
	.owner = THIS_MODULE,
	.llseek = noop_llseek,
};

static const struct file_operations ownerless_fops = {
	.llseek = noop_llseek,
};

static struct miscdevice node = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "fault-ownerless",
};

static int __init allocate_pair(void)
{
	first = kmalloc(sizeof(*first), GFP_KERNEL);
	if (!first)
		return -ENOMEM;
	second = kmalloc(sizeof(*second), GFP_KERNEL);
	if (!second && (fixed || chosen("unwind"))) {
		if (fixed)
			kfree(first);
		return -ENOMEM;
	}
	*second = 1;
	return 0;
}

static int __init cleanup_init(void)
{
	if (chosen("node"))
		return proc_mkdir("fault-node", NULL) ? 0 : -ENOMEM;
	if (chosen("thread")) {
		idler = kthread_run(idle, NULL, "fault-idler");
		if (IS_ERR(idler))
			return PTR_ERR(idler);
		/* Asleep, it does not notice that its code is gone. */
		while (READ_ONCE(idler->__state) != TASK_IDLE || READ_ONCE(idler->on_cpu))
			schedule_timeout_uninterruptible(1);
		return 0;
	}
	if (chosen("ownerless")) {
		node.fops = fixed ? &owned_fops : &ownerless_fops;
		return misc_register(&node);
	}
	if (chosen("unchecked") || chosen("unwind"))
		return allocate_pair();
	return 0;
}
module_init(cleanup_init);

static void __exit cleanup_exit(void)
{
	if (chosen("node") && fixed)
		remove_proc_entry("fault-node", NULL);
	if (chosen("thread") && fixed)
		kthread_stop(idler);
	if (chosen("ownerless"))
		misc_deregister(&node);
	kfree(second);
	kfree(first);
}
module_exit(cleanup_exit);

MODULE_DESCRIPTION("Deliberate leftovers and broken error paths");
MODULE_LICENSE("GPL");
