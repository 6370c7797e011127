// SPDX-License-Identifier: GPL-2.0
/*
 * The settings that a file starts with. Each is a module parameter, and a file
 * in /sys/class/misc/fibonacci.
 */
#include <linux/device.h>
#include <linux/kernel.h>
#include <linux/moduleparam.h>
#include <linux/string.h>

#include "driver.h"

/* Guards defaults. */
static DEFINE_MUTEX(defaults_lock);
static struct fib_settings defaults = {
	.mode = FIB_CLASSIC,
	.algorithm = FIB_CLZ,
	.multiplier = FIB_AUTO,
	/* docs/fibdrv.md has the measurements behind these. */
	.karatsuba_threshold = 28,
	.ssa_threshold = 1536,
	.decimal_threshold = 160,
};

static const char *const mode_names[] = {
	[FIB_CLASSIC] = "classic",
	[FIB_BY_COUNT] = "by-count",
	[FIB_CURSOR] = "cursor",
	[FIB_LIMBS] = "limbs",
	[FIB_DECIMAL] = "decimal",
};

static const char *const algorithm_names[] = {
	[FIB_ITERATE] = "iterate",
	[FIB_DOUBLE] = "double",
	[FIB_CLZ] = "clz",
};

static const char *const multiplier_names[] = {
	[FIB_AUTO] = "auto",
	[FIB_SCHOOLBOOK] = "schoolbook",
	[FIB_KARATSUBA] = "karatsuba",
	[FIB_SSA] = "ssa",
};

/* A field of defaults: a choice among @names, or a threshold if there are none. */
struct setting {
	struct device_attribute attr;
	u32 *value;
	const char *const *names;
	size_t name_count;
};

/* One limb cannot be split. */
static bool threshold_valid(u32 limbs)
{
	return limbs >= 2 && limbs <= FIB_MAX_LIMBS;
}

bool fib_settings_valid(const struct fib_settings *settings)
{
	return settings->mode < ARRAY_SIZE(mode_names) &&
	       settings->algorithm < ARRAY_SIZE(algorithm_names) &&
	       settings->multiplier < ARRAY_SIZE(multiplier_names) &&
	       threshold_valid(settings->karatsuba_threshold) &&
	       threshold_valid(settings->ssa_threshold) &&
	       threshold_valid(settings->decimal_threshold);
}

struct fib_settings fib_default_settings(void)
{
	struct fib_settings settings;

	mutex_lock(&defaults_lock);
	settings = defaults;
	mutex_unlock(&defaults_lock);
	return settings;
}

static int setting_parse(const struct setting *setting, const char *text)
{
	u32 value;

	if (setting->names) {
		int index = __sysfs_match_string(setting->names, setting->name_count, text);

		if (index < 0)
			return -EINVAL;
		value = index;
	} else if (kstrtou32(text, 10, &value) || !threshold_valid(value)) {
		return -EINVAL;
	}

	mutex_lock(&defaults_lock);
	*setting->value = value;
	mutex_unlock(&defaults_lock);
	return 0;
}

static ssize_t setting_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	const struct setting *setting = container_of(attr, struct setting, attr);
	u32 value;

	mutex_lock(&defaults_lock);
	value = *setting->value;
	mutex_unlock(&defaults_lock);

	if (setting->names)
		return sysfs_emit(buf, "%s\n", setting->names[value]);
	return sysfs_emit(buf, "%u\n", value);
}

static ssize_t setting_store(struct device *dev, struct device_attribute *attr,
			     const char *buf, size_t count)
{
	/* The parsers would stop at a NUL and ignore what follows it. */
	if (strnlen(buf, count) != count)
		return -EINVAL;
	return setting_parse(container_of(attr, struct setting, attr), buf) ?: count;
}

static int setting_param_set(const char *text, const struct kernel_param *param)
{
	return setting_parse(param->arg, text);
}

static const struct kernel_param_ops setting_param_ops = { .set = setting_param_set };

#define SETTING(field, choices, count, help)					\
	static struct setting field##_setting = {				\
		.attr = __ATTR(field, 0644, setting_show, setting_store),	\
		.value = &defaults.field,					\
		.names = choices,						\
		.name_count = count,						\
	};									\
	module_param_cb(field, &setting_param_ops, &field##_setting, 0);	\
	MODULE_PARM_DESC(field, help)
#define CHOICE(field, help)	SETTING(field, field##_names, ARRAY_SIZE(field##_names), help)
#define THRESHOLD(field, help)	SETTING(field, NULL, 0, help)

CHOICE(mode, "classic (default), by-count, cursor, limbs or decimal");
CHOICE(algorithm, "iterate, double or clz (default)");
CHOICE(multiplier, "auto (default), schoolbook, karatsuba or ssa");
THRESHOLD(karatsuba_threshold, "Fewest limbs for Karatsuba's multiplication");
THRESHOLD(ssa_threshold, "Fewest limbs for the Schoenhage-Strassen multiplication");
THRESHOLD(decimal_threshold, "Fewest limbs for decimal conversion by halves");

static struct attribute *fib_attrs[] = {
	&mode_setting.attr.attr,
	&algorithm_setting.attr.attr,
	&multiplier_setting.attr.attr,
	&karatsuba_threshold_setting.attr.attr,
	&ssa_threshold_setting.attr.attr,
	&decimal_threshold_setting.attr.attr,
	NULL
};

static const struct attribute_group fib_group = { .attrs = fib_attrs };

const struct attribute_group *fib_groups[] = { &fib_group, NULL };
