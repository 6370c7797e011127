// SPDX-License-Identifier: GPL-2.0
/*
 * Limbs to digits.
 *
 * A short number is divided by 10^19 again and again, which is quadratic. A long
 * one is divided by a power of ten near its square root, and the quotient and the
 * remainder are converted apart. That division is two multiplications, given the
 * power's reciprocal, so the whole costs O(M(n) log n) where a product costs M(n).
 */
#include "big.h"

/* A chunk is the most digits that always fit a limb. */
#define CHUNK_DIGITS	19
#define CHUNK		10000000000000000000ULL
/* (B^2 - 1) / CHUNK - B */
#define CHUNK_INVERSE	0xd83c94fb6d2ac34aULL
/* A part with fewer limbs is not halved again. */
#define LEAF_LIMBS	32
/* No estimate below is short by more than 6. */
#define MAX_SHORTFALL	16

/* One level of halving. */
struct level {
	struct big power;	/* P, of n limbs */
	struct big inverse;	/* B^2n / P, rounded down */
	struct big quotient, remainder;
};

struct conversion {
	struct calc *c;
	size_t leaf;		/* chunks in a part that is not halved again */
	struct level *levels;	/* the power of level i is CHUNK^(leaf << i) */
	struct big one, product;
};

/*
 * a /= CHUNK; returns the remainder. The kernel has no 128-bit division, so each
 * limb of the quotient is estimated by a product, and is then off by at most one.
 */
static u64 divide_by_chunk(struct big *a)
{
	size_t i = a->len;
	u64 rest = 0;

	while (i--) {
		u64 limb = a->limb[i];
		__uint128_t estimate = (__uint128_t)rest * CHUNK_INVERSE +
				       ((__uint128_t)rest << 64 | limb);
		u64 quotient = (u64)(estimate >> 64) + 1;

		rest = limb - quotient * CHUNK;
		if (rest > (u64)estimate) {
			quotient--;
			rest += CHUNK;
		}
		if (rest >= CHUNK) {
			quotient++;
			rest -= CHUNK;
		}
		a->limb[i] = quotient;
	}
	a->len = limbs_significant(a->limb, a->len);
	return rest;
}

/* Writes exactly one leaf of digits, with leading zeros, and uses up @a. */
static void write_leaf(struct conversion *v, char *digits, struct big *a)
{
	char *end = digits + v->leaf * CHUNK_DIGITS;

	while (end > digits && calc_continue(v->c, a->len + CHUNK_DIGITS)) {
		u64 chunk = divide_by_chunk(a);
		int i;

		for (i = 0; i < CHUNK_DIGITS; i++, chunk /= 10)
			*--end = '0' + chunk % 10;
	}
}

/*
 * Turns a quotient that is a little too small, and its remainder, into the true
 * ones. If it is far too small, a product was wrong, and counting up would not end.
 */
static void settle(struct conversion *v, struct big *quotient, struct big *remainder,
		   const struct big *divisor)
{
	int steps = 0;

	while (!v->c->err && big_cmp(remainder, divisor) >= 0) {
		if (++steps > MAX_SHORTFALL)
			calc_fail(v->c, -EDOM);
		big_sub(v->c, remainder, remainder, divisor);
		big_add(v->c, quotient, quotient, &v->one);
	}
}

/* The lowest level is short enough to be made a chunk at a time. */
static void first_level(struct conversion *v, struct level *l)
{
	struct big chunk = { .limb = &(u64){ CHUNK }, .len = 1 };
	size_t i;

	big_copy(v->c, &l->power, &v->one);
	big_reserve(v->c, &l->power, v->leaf + 1);
	big_reserve(v->c, &v->product, v->leaf + 1);
	for (i = 0; i < v->leaf && !v->c->err; i++) {
		big_mul(v->c, &v->product, &l->power, &chunk);
		swap(l->power, v->product);
	}

	big_set_power(v->c, &l->inverse, 2 * l->power.len);
	for (i = 0; i < v->leaf && calc_continue(v->c, l->inverse.len); i++)
		divide_by_chunk(&l->inverse);
}

/*
 * Squares the level below. The square x of its inverse is right in the upper half
 * only; one step of Newton's method, x += x (B^2n - P x) / B^2n, leaves it just a few
 * units short. Everything is rounded down, so no difference is negative.
 */
static void next_level(struct conversion *v, struct level *l, const struct level *below)
{
	struct big *error = &l->remainder, *step = &l->quotient;
	struct calc *c = v->c;
	size_t n;

	big_mul(c, &l->power, &below->power, &below->power);
	n = l->power.len;
	big_mul(c, &l->inverse, &below->inverse, &below->inverse);
	big_drop_limbs(&l->inverse, 4 * below->power.len - 2 * n);

	big_set_power(c, error, 2 * n);
	big_mul(c, &v->product, &l->power, &l->inverse);
	big_sub(c, error, error, &v->product);

	big_mul(c, step, &l->inverse, error);
	big_drop_limbs(step, 2 * n);
	big_add(c, &l->inverse, &l->inverse, step);

	big_mul(c, &v->product, &l->power, step);
	big_sub(c, error, error, &v->product);
	settle(v, &l->inverse, error, &l->power);
}

/* Barrett's division of a < P^2 by P. Its estimate falls short by at most 2. */
static void divide(struct conversion *v, struct level *l, const struct big *a)
{
	size_t n = l->power.len;
	struct calc *c = v->c;

	big_copy(c, &v->product, a);
	big_drop_limbs(&v->product, n - 1);
	big_mul(c, &l->quotient, &v->product, &l->inverse);
	big_drop_limbs(&l->quotient, n + 1);

	big_mul(c, &v->product, &l->quotient, &l->power);
	big_sub(c, &l->remainder, a, &v->product);
	settle(v, &l->quotient, &l->remainder, &l->power);
}

/* Writes exactly leaf << @depth chunks of digits, and uses up @a. */
static void write_digits(struct conversion *v, char *digits, struct big *a, unsigned int depth)
{
	struct level *l;

	if (v->c->err)
		return;
	if (!depth) {
		write_leaf(v, digits, a);
		return;
	}
	l = &v->levels[--depth];
	divide(v, l, a);
	write_digits(v, digits, &l->quotient, depth);
	write_digits(v, digits + (v->leaf << depth) * CHUNK_DIGITS, &l->remainder, depth);
}

static void make_levels(struct conversion *v, unsigned int depth)
{
	unsigned int i;

	v->levels = calc_alloc(v->c, depth, sizeof(*v->levels));
	if (!v->levels)
		return;
	memset(v->levels, 0, depth * sizeof(*v->levels));
	first_level(v, &v->levels[0]);
	for (i = 1; i < depth; i++)
		next_level(v, &v->levels[i], &v->levels[i - 1]);
}

static void free_levels(struct conversion *v, unsigned int depth)
{
	while (v->levels && depth--) {
		big_free(&v->levels[depth].power);
		big_free(&v->levels[depth].inverse);
		big_free(&v->levels[depth].quotient);
		big_free(&v->levels[depth].remainder);
	}
	kvfree(v->levels);
}

/* The powers are dear to make, but once they are made it pays to halve further. */
static unsigned int halvings(size_t limbs, size_t threshold)
{
	unsigned int depth = 0;

	if (limbs < threshold)
		return 0;
	while (limbs >> depth >= min_t(size_t, threshold, LEAF_LIMBS))
		depth++;
	return depth;
}

/* Returns @size digits without a NUL. The caller frees them, also when @c has failed. */
char *big_to_decimal(struct calc *c, const struct big *a, size_t *size)
{
	struct conversion v = { .c = c, .one = { .limb = &(u64){ 1 }, .len = 1 } };
	/* A chunk holds more than 63 bits. */
	size_t chunks = a->len + a->len / 63 + 1, total, zeros = 0;
	unsigned int depth = halvings(a->len, c->settings.decimal_threshold);
	struct big copy = {};
	char *digits;

	/* The leaf is sized to this number, so that every halving is an even one. */
	v.leaf = DIV_ROUND_UP(chunks, (size_t)1 << depth);
	total = (v.leaf << depth) * CHUNK_DIGITS;

	digits = calc_alloc(c, total, 1);
	big_copy(c, &copy, a);
	if (depth)
		make_levels(&v, depth);
	write_digits(&v, digits, &copy, depth);
	free_levels(&v, depth);
	big_free(&v.product);
	big_free(&copy);

	*size = 0;
	if (c->err)
		return digits;
	while (zeros < total - 1 && digits[zeros] == '0')
		zeros++;
	*size = total - zeros;
	return memmove(digits, digits + zeros, *size);
}
