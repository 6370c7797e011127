// SPDX-License-Identifier: GPL-2.0
/* A module for kernrig's own tests. It logs, and misbehaves on request. */
#include <linux/module.h>

#include "greeting.h"

static char *whom = "kernel";
module_param(whom, charp, 0444);
static int error;
module_param(error, int, 0444);
static int flood;
module_param(flood, int, 0444);
static bool pin;
module_param(pin, bool, 0444);

static int set_warn(const char *text, const struct kernel_param *param)
{
	WARN(1, "greeter was told to warn: %s\n", text);
	return 0;
}
module_param_call(warn, set_warn, NULL, NULL, 0200);

static int __init greeter_init(void)
{
	int i;

	preempt_disable();
	for (i = 0; i < flood; i++)
		pr_info("line %d of a flood that nothing gets a chance to read\n", i);
	preempt_enable();

	if (pin)
		__module_get(THIS_MODULE);
	pr_info(GREETING ", %s\n", whom);
	return -error;
}

static void __exit greeter_exit(void)
{
	pr_info("goodbye without a newline");
}

module_init(greeter_init);
module_exit(greeter_exit);
MODULE_DESCRIPTION("A subject for kernrig's own tests");
MODULE_LICENSE("GPL");
