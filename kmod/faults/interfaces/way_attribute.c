// SPDX-License-Identifier: GPL-2.0
/* Two defects behind sysfs attributes. Load this only in a virtual machine. */
#include <linux/kobject.h>
#include <linux/module.h>

static bool fixed;
module_param(fixed, bool, 0);
MODULE_PARM_DESC(fixed, "Run the correct twin");

static unsigned int gain = 1;
static bool is_raw;

static ssize_t control_store(struct kobject *folder, struct kobj_attribute *attribute,
			     const char *text, size_t count)
{
	unsigned int value;

	if (sysfs_streq(text, "raw"))
		WRITE_ONCE(is_raw, true);
	else if (sscanf(text, "gain %u", &value) == 1 && value >= 1 && value <= 4000 - fixed)
		WRITE_ONCE(gain, value);
	else
		return -EINVAL;
	return count;
}

static ssize_t level_show(struct kobject *folder, struct kobj_attribute *attribute, char *text)
{
	return sysfs_emit(text, "%u\n", READ_ONCE(is_raw) ? 9000 / (4000 - READ_ONCE(gain)) : 0);
}

static ssize_t ping_store(struct kobject *folder, struct kobj_attribute *attribute,
			  const char *text, size_t count)
{
	return fixed ? count : 0;
}

static struct kobj_attribute control = __ATTR_WO(control), level = __ATTR_RO(level);
static struct kobj_attribute ping = __ATTR_WO(ping);
static struct attribute *files[] = { &control.attr, &level.attr, &ping.attr, NULL };
static const struct attribute_group group = { .name = "amplifier", .attrs = files };

static int __init amplifier_init(void)
{
	return sysfs_create_group(kernel_kobj, &group);
}

static void __exit amplifier_exit(void)
{
	sysfs_remove_group(kernel_kobj, &group);
}

module_init(amplifier_init);
module_exit(amplifier_exit);

MODULE_DESCRIPTION("Two settings make a read divide by zero, and a store returns 0");
MODULE_LICENSE("GPL");
