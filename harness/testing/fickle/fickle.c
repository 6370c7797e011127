// SPDX-License-Identifier: GPL-2.0
/* Defects that show late or seldom, for testing verdicts. Load it only in a virtual machine. */
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

static bool pin, spin, loud, crash_at_exit, crash_when_back, warn_when_back;
module_param(pin, bool, 0444);
module_param(spin, bool, 0444);
module_param(loud, bool, 0444);
module_param(crash_at_exit, bool, 0444);
module_param(crash_when_back, bool, 0444);
module_param(warn_when_back, bool, 0444);

/* The kernel frees workqueues one by one, so the last of many outlasts the unload. */
static struct workqueue_struct *queues[32];
static unsigned int made, destroyed;
module_param(made, uint, 0444);
module_param(destroyed, uint, 0444);

static void *note;

static int poke(const char *text, const struct kernel_param *param)
{
	kfree(note);
	note = kmalloc(8, GFP_KERNEL);
	WARN(loud, "fickle got %s\n", note ? "memory" : "nothing");
	if (!note && pin)
		__module_get(THIS_MODULE);
	while (!note && READ_ONCE(spin))
		cpu_relax();
	return note ? 0 : -ENOMEM;
}
module_param_call(poke, poke, NULL, NULL, 0200);

static int __init fickle_init(void)
{
	unsigned int i;

	for (i = 0; i < made && i < ARRAY_SIZE(queues); i++)
		queues[i] = alloc_workqueue("fickle", WQ_UNBOUND, 0);
	/* The taint flag records that the module was loaded before. */
	BUG_ON(crash_when_back && test_taint(TAINT_USER));
	WARN_ON(warn_when_back && test_taint(TAINT_USER));
	add_taint(TAINT_USER, LOCKDEP_STILL_OK);
	return 0;
}
module_init(fickle_init);

static void __exit fickle_exit(void)
{
	unsigned int i;

	BUG_ON(crash_at_exit);
	for (i = 0; i < destroyed && i < ARRAY_SIZE(queues) && queues[i]; i++)
		destroy_workqueue(queues[i]);
	kfree(note);
}
module_exit(fickle_exit);

MODULE_DESCRIPTION("Deliberate defects that show late or seldom");
MODULE_LICENSE("GPL");
