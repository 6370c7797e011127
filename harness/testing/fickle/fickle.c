// SPDX-License-Identifier: GPL-2.0
/* For the tests of verdicts: defects that show late or seldom. Load it only in a virtual machine. */
#include <linux/module.h>
#include <linux/slab.h>

static bool pin, crash_at_exit, crash_when_back;
module_param(pin, bool, 0444);
module_param(crash_at_exit, bool, 0444);
module_param(crash_when_back, bool, 0444);

static void *note;

static int poke(const char *text, const struct kernel_param *param)
{
	kfree(note);
	note = kmalloc(8, GFP_KERNEL);
	if (!note && pin)
		__module_get(THIS_MODULE);
	return note ? 0 : -ENOMEM;
}
module_param_call(poke, poke, NULL, NULL, 0200);

static int __init fickle_init(void)
{
	/* The taint is its memory of an earlier load. */
	BUG_ON(crash_when_back && test_taint(TAINT_USER));
	add_taint(TAINT_USER, LOCKDEP_STILL_OK);
	return 0;
}
module_init(fickle_init);

static void __exit fickle_exit(void)
{
	BUG_ON(crash_at_exit);
	kfree(note);
}
module_exit(fickle_exit);

MODULE_DESCRIPTION("Deliberate defects that show late or seldom");
MODULE_LICENSE("GPL");
