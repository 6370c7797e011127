// SPDX-License-Identifier: GPL-2.0
/*
 * F(k) in one machine word. The arithmetic is unsigned because each algorithm
 * also finds F(k + 1), and F(93) overflows a signed word.
 */
#include <linux/bitops.h>

#include "driver.h"

static u64 word_iterate(u64 k)
{
	u64 a = 0, b = 1;

	while (k--) {
		u64 next = a + b;

		a = b;
		b = next;
	}
	return a;
}

/* With n the bits of k seen so far, a is F(n) and b is F(n + 1). */
static u64 word_double(u64 k, int bits)
{
	u64 a = 0, b = 1;

	while (bits--) {
		u64 even = a * (2 * b - a);	/* F(2n) */
		u64 odd = a * a + b * b;	/* F(2n + 1) */

		if (k >> bits & 1) {
			a = odd;
			b = even + odd;
		} else {
			a = even;
			b = odd;
		}
	}
	return a;
}

u64 fib_word(enum fib_algorithm algorithm, u64 k)
{
	if (algorithm == FIB_ITERATE)
		return word_iterate(k);
	/* fls64() is 64 - clz, and unlike __builtin_clzll() is defined for 0. */
	return word_double(k, algorithm == FIB_CLZ ? fls64(k) : 63);
}
