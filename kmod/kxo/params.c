// SPDX-License-Identifier: GPL-2.0
/* Module parameters. A value out of range fails the load, or the write. */
#include <linux/kernel.h>
#include <linux/log2.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/sysfs.h>

#include "ai.h"
#include "params.h"

struct kxo_params kxo_params = {
	.tick_us = 100000,
	.iterations = KXO_DEFAULT_ITERATIONS,
	.depth = KXO_DEFAULT_DEPTH,
	.fifo_size = SZ_4K,
};

struct bounds {
	unsigned int *value;
	unsigned int min, max;
	bool power_of_two;
};

static int ranged_set(const char *text, const struct kernel_param *param)
{
	const struct bounds *bounds = param->arg;
	unsigned int value;

	if (kstrtouint(text, 0, &value) || value < bounds->min || value > bounds->max)
		return -EINVAL;
	if (bounds->power_of_two && !is_power_of_2(value))
		return -EINVAL;
	WRITE_ONCE(*bounds->value, value);
	return 0;
}

static int ranged_get(char *buf, const struct kernel_param *param)
{
	const struct bounds *bounds = param->arg;

	return sysfs_emit(buf, "%u\n", READ_ONCE(*bounds->value));
}

static const struct kernel_param_ops ranged_ops = {
	.set = ranged_set,
	.get = ranged_get,
};

#define RANGED_PARAM(name, mode, ...)						\
	static struct bounds name##_bounds = { &kxo_params.name, __VA_ARGS__ };	\
	module_param_cb(name, &ranged_ops, &name##_bounds, mode)

RANGED_PARAM(tick_us, 0444, .min = 100, .max = 60000000);
MODULE_PARM_DESC(tick_us, "Microseconds from a move to the next search (100 to 60000000)");

RANGED_PARAM(iterations, 0444, .min = 1, .max = KXO_MAX_ITERATIONS);
MODULE_PARM_DESC(iterations, "Playouts that O runs for a move (1 to 100000)");

RANGED_PARAM(depth, 0444, .min = 1, .max = KXO_MAX_DEPTH);
MODULE_PARM_DESC(depth, "Moves that X looks ahead (1 to 16)");

RANGED_PARAM(seed, 0444, .max = UINT_MAX);
MODULE_PARM_DESC(seed, "Fixes the games; 0 draws a new seed for each match");

RANGED_PARAM(games, 0444, .max = UINT_MAX);
MODULE_PARM_DESC(games, "Games in a match; 0 sets no limit");

RANGED_PARAM(fifo_size, 0444, .min = SZ_128, .max = SZ_1M, .power_of_two = true);
MODULE_PARM_DESC(fifo_size, "Bytes in each reader's FIFO (a power of two, 128 to 1048576)");

RANGED_PARAM(delay_us, 0644, .max = 1000);
MODULE_PARM_DESC(delay_us, "Microseconds to spin between stamping and sending a move (0 to 1000)");
