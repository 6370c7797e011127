// SPDX-License-Identifier: GPL-2.0
/* The schoolbook and Karatsuba multiplications, and the choice among all three. */
#include "big.h"

/* O(n^2): one row for each limb of b. */
static void schoolbook(struct calc *c, u64 *r, const u64 *a, size_t an, const u64 *b, size_t bn)
{
	size_t i;

	memset(r, 0, an * sizeof(u64));
	for (i = 0; i < bn && calc_continue(c, an); i++)
		r[an + i] = limbs_add_product(r + i, a, an, b[i]);
}

/* r = |a - b|, in an >= bn limbs. Returns whether a - b is negative. */
static bool distance(u64 *r, const u64 *a, size_t an, const u64 *b, size_t bn)
{
	if (limbs_cmp(a, an, b, bn) >= 0) {
		limbs_sub(r, a, an, b, bn);
		return false;
	}
	/* Since a < b, its limbs past bn are zero. */
	limbs_sub(r, b, bn, a, bn);
	memset(r + bn, 0, (an - bn) * sizeof(u64));
	return true;
}

/* For a b that has no upper half: (a0 + a1 B^h) b = a0 b + a1 b B^h. */
static void lopsided(struct calc *c, u64 *r, const u64 *a, size_t an, const u64 *b, size_t bn,
		     u64 *scratch)
{
	size_t h = DIV_ROUND_UP(an, 2), upper_n = an - h + bn;
	u64 *upper = scratch;

	limbs_mul_part(c, r, a, h, b, bn, scratch);
	limbs_mul_part(c, upper, a + h, an - h, b, bn, scratch + upper_n);
	if (calc_continue(c, upper_n))
		limbs_add(r + h, upper, upper_n, r + h, bn);
}

/*
 * O(n^1.585), for an >= bn and an >= 2. With a = a0 + a1 B^h and b likewise, three
 * products of halves do the work of four:
 *
 *	a b = a0 b0 + (a0 b0 + a1 b1 - (a0 - a1)(b0 - b1)) B^h + a1 b1 B^2h
 *
 * Differences of the halves, unlike sums, never grow by a limb.
 */
static void karatsuba(struct calc *c, u64 *r, const u64 *a, size_t an, const u64 *b, size_t bn,
		      u64 *scratch)
{
	size_t h = DIV_ROUND_UP(an, 2), rn = an + bn;
	u64 *cross = scratch;		/* 2h limbs */
	u64 *middle = cross + 2 * h;	/* 2h + 1 limbs; at first the two differences */
	u64 *rest = middle + 2 * h + 1;
	bool negative;

	if (bn <= h) {
		lopsided(c, r, a, an, b, bn, scratch);
		return;
	}

	negative = distance(middle, a, h, a + h, an - h);
	negative ^= distance(middle + h, b, h, b + h, bn - h);
	limbs_mul_part(c, cross, middle, h, middle + h, h, rest);
	limbs_mul_part(c, r, a, h, b, h, rest);
	limbs_mul_part(c, r + 2 * h, a + h, an - h, b + h, bn - h, rest);
	if (!calc_continue(c, 4 * rn))
		return;

	middle[2 * h] = limbs_add(middle, r, 2 * h, r + 2 * h, rn - 2 * h);
	if (negative)
		limbs_add(middle, middle, 2 * h + 1, cross, 2 * h);
	else
		limbs_sub(middle, middle, 2 * h + 1, cross, 2 * h);
	/* Where r has no room for the top limb, that limb is zero. */
	limbs_add(r + h, r + h, rn - h, middle, min(2 * h + 1, rn - h));
}

/*
 * The limbs of scratch for operands of up to @n. A level takes 4 ceil(n / 2) + 1;
 * so all of them take 4n, and at most 5 a level for the rounding.
 */
size_t limbs_mul_scratch(size_t n)
{
	return 4 * n + 5 * fls64(n);
}

/* A product within a larger one: Karatsuba's or the schoolbook's, by its size. */
void limbs_mul_part(struct calc *c, u64 *r, const u64 *a, size_t an, const u64 *b, size_t bn,
		    u64 *scratch)
{
	if (c->err)
		return;
	if (an < bn) {
		swap(a, b);
		swap(an, bn);
	}
	if (bn < c->settings.karatsuba_threshold)
		schoolbook(c, r, a, an, b, bn);
	else
		karatsuba(c, r, a, an, b, bn, scratch);
}

static enum fib_multiplier choose(const struct fib_settings *settings, size_t shorter)
{
	if (settings->multiplier != FIB_AUTO)
		return settings->multiplier;
	if (shorter >= settings->ssa_threshold)
		return FIB_SSA;
	return shorter >= settings->karatsuba_threshold ? FIB_KARATSUBA : FIB_SCHOOLBOOK;
}

/* r = a b, for operands of at least one limb. */
void limbs_mul(struct calc *c, u64 *r, const u64 *a, size_t an, const u64 *b, size_t bn)
{
	enum fib_multiplier multiplier;

	if (c->err)
		return;
	if (an < bn) {
		swap(a, b);
		swap(an, bn);
	}

	multiplier = choose(&c->settings, bn);
	if (multiplier == FIB_SSA) {
		limbs_mul_ssa(c, r, a, an, b, bn);
	} else if (multiplier == FIB_KARATSUBA && an >= 2) {
		u64 *scratch = calc_alloc(c, limbs_mul_scratch(an), sizeof(u64));

		if (scratch)
			karatsuba(c, r, a, an, b, bn, scratch);
		kvfree(scratch);
	} else {
		schoolbook(c, r, a, an, b, bn);
	}
}
