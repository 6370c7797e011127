// SPDX-License-Identifier: GPL-2.0
/*
 * The cursor remembers the pair that was read last, through any file, so that
 * a neighbouring k costs one step. It is the only state that computations
 * share, and so the place to see what a lock in a driver is for.
 */
#include <linux/moduleparam.h>

#include "driver.h"

static bool locked = true;
module_param(locked, bool, 0444);
MODULE_PARM_DESC(locked, "Lock the cursor (default); without it, concurrent readers corrupt it");

/* Guards cursor, whose fields make sense only together. */
static DEFINE_MUTEX(cursor_lock);
static struct {
	int k;
	u64 a;	/* F(k) */
	u64 b;	/* F(k + 1) */
} cursor = { .b = 1 };

/*
 * Not inlined, or the compiler would walk in registers and shrink the race of
 * locked=0 to a few instructions. The race would be no less of a bug.
 */
static noinline void cursor_step(bool forward)
{
	u64 a = cursor.a, b = cursor.b;

	cursor.a = forward ? b : b - a;
	cursor.b = forward ? a + b : a;
}

u64 fib_cursor_walk(int k)
{
	int distance, steps;
	u64 value;

	if (locked)
		mutex_lock(&cursor_lock);

	distance = k - cursor.k;
	for (steps = abs(distance); steps; steps--)
		cursor_step(distance > 0);
	cursor.k = k;
	value = cursor.a;

	if (locked)
		mutex_unlock(&cursor_lock);

	/* Even a corrupt value must not look like an errno. */
	return value & S64_MAX;
}
