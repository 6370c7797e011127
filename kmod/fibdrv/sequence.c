// SPDX-License-Identifier: GPL-2.0
/* The algorithms of word.c, on big numbers. In both, a is F(n) and b is F(n + 1). */
#include "big.h"

/* Room for everything up to F(k + 2), so that the loops need not grow their numbers. */
static size_t room_for(u64 k)
{
	/* A limb lasts for 92.19 steps. */
	return k / 92 + 3;
}

static void big_iterate(struct calc *c, struct big *a, struct big *b, u64 k)
{
	while (k-- && !c->err) {
		big_add(c, a, a, b);
		swap(*a, *b);
	}
}

static void big_double(struct calc *c, struct big *a, struct big *b, u64 k, int bits)
{
	struct big even = {}, odd = {};

	big_reserve(c, &even, room_for(k));
	big_reserve(c, &odd, room_for(k));

	while (bits--) {
		bool set = k >> bits & 1;

		/* The last step costs as much as all before it, and needs only one of the two. */
		if (bits || !set) {
			/* F(2n) = F(n) (2 F(n + 1) - F(n)) */
			big_add(c, &odd, b, b);
			big_sub(c, &odd, &odd, a);
			big_mul(c, &even, a, &odd);
		}
		if (bits || set) {
			/* F(2n + 1) = F(n)^2 + F(n + 1)^2 */
			big_mul(c, &odd, a, a);
			big_mul(c, a, b, b);
			big_add(c, &odd, &odd, a);
		}

		if (set) {
			big_add(c, b, &even, &odd);
			swap(*a, odd);
		} else {
			swap(*a, even);
			swap(*b, odd);
		}
	}

	big_free(&odd);
	big_free(&even);
}

/* r = F(k), by the algorithm of the settings. */
void big_fibonacci(struct calc *c, struct big *r, u64 k)
{
	struct big next = {};

	r->len = 0;
	big_reserve(c, r, room_for(k));
	big_reserve(c, &next, room_for(k));
	big_set_power(c, &next, 0);

	if (c->settings.algorithm == FIB_ITERATE)
		big_iterate(c, r, &next, k);
	else
		big_double(c, r, &next, k, c->settings.algorithm == FIB_CLZ ? fls64(k) : 63);
	big_free(&next);
}
