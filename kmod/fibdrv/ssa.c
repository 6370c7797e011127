// SPDX-License-Identifier: GPL-2.0
/*
 * The Schoenhage-Strassen multiplication.
 *
 * Cut into pieces, the operands are polynomials, and their product is the
 * convolution of the pieces: a Fourier transform of each operand, a product at
 * each of K points, and a transform back. All of that is done modulo 2^N + 1.
 * There 2^N is -1, so 2^(2N/K) is a K-th root of unity, and to multiply by a root
 * is to shift. Nothing is rounded, and N is large enough that no coefficient of
 * the product wraps around.
 *
 * The products at the points do not recurse into this file: even for the longest
 * operands they are under 600 limbs long, where Karatsuba is faster.
 */
#include "big.h"

/* A residue is n + 1 limbs, from 0 to 2^N. Only 2^N itself has a top limb. */
struct ssa {
	struct calc *c;
	unsigned int log_points;
	size_t points;	/* K */
	size_t piece;	/* limbs of an operand in each coefficient */
	size_t n;	/* N / 64 */
	u64 *spare;	/* one residue */
	u64 *wide;	/* 2n limbs, for a result before it is reduced */
	u64 *scratch;	/* for limbs_mul_part() */
};

/* Repairs a difference that went below zero, by adding 2^N + 1. */
static void ring_wrap(const struct ssa *s, u64 *r)
{
	limbs_add_word(r, s->n + 1, 1);
	r[s->n]++;
}

static void ring_sub(const struct ssa *s, u64 *r, const u64 *a, const u64 *b)
{
	if (limbs_sub(r, a, s->n + 1, b, s->n + 1))
		ring_wrap(s, r);
}

static void ring_add(const struct ssa *s, u64 *r, const u64 *a, const u64 *b)
{
	u64 top;

	limbs_add(r, a, s->n + 1, b, s->n + 1);
	/* Each 2^N counts as -1. */
	top = r[s->n];
	r[s->n] = 0;
	if (limbs_sub_word(r, s->n + 1, top))
		ring_wrap(s, r);
}

static void ring_negate(const struct ssa *s, u64 *r, const u64 *a)
{
	memset(s->wide, 0, (s->n + 1) * sizeof(u64));
	ring_sub(s, r, s->wide, a);
}

/* r = a 2^bits, for fewer than N bits. What is shifted past 2^N is subtracted. */
static void ring_shift(const struct ssa *s, u64 *r, const u64 *a, size_t bits)
{
	size_t limbs = bits / 64, kept = s->n - limbs;

	limbs_shift_left(s->wide, a, s->n + 1, bits % 64);
	memset(r, 0, limbs * sizeof(u64));
	memcpy(r + limbs, s->wide, kept * sizeof(u64));
	r[s->n] = 0;
	if (limbs_sub(r, r, s->n + 1, s->wide + kept, limbs + 1))
		ring_wrap(s, r);
}

/* r *= b */
static void ring_mul(const struct ssa *s, u64 *r, const u64 *b)
{
	size_t n = s->n;

	/* A top limb means -1. */
	if (r[n]) {
		ring_negate(s, r, b);
	} else if (b[n]) {
		ring_negate(s, r, r);
	} else {
		limbs_mul_part(s->c, s->wide, r, n, b, n, s->scratch);
		if (s->c->err)
			return;
		r[n] = -limbs_sub(r, s->wide, n, s->wide + n, n);
		if (r[n])
			ring_wrap(s, r);
	}
}

static u64 *residue(const struct ssa *s, u64 *vector, size_t i)
{
	return vector + i * (s->n + 1);
}

/*
 * Transforms 2 * @half residues in place. They come out in bit-reversed order,
 * which is the order that backward() wants, so nothing is ever sorted.
 */
static void forward(const struct ssa *s, u64 *vector, size_t half)
{
	size_t i;

	if (!half || s->c->err)
		return;
	for (i = 0; i < half && calc_continue(s->c, 4 * s->n); i++) {
		u64 *x = residue(s, vector, i), *y = residue(s, vector, half + i);

		/* (x, y) = (x + y, (x - y) w^i), where the root w is 2^(N / half). */
		ring_sub(s, s->spare, x, y);
		ring_add(s, x, x, y);
		ring_shift(s, y, s->spare, i * (64 * s->n / half));
	}
	forward(s, vector, half / 2);
	forward(s, residue(s, vector, half), half / 2);
}

/* Undoes forward() step by step, except that each level doubles every residue. */
static void backward(const struct ssa *s, u64 *vector, size_t half)
{
	size_t i;

	if (!half || s->c->err)
		return;
	backward(s, vector, half / 2);
	backward(s, residue(s, vector, half), half / 2);
	for (i = 0; i < half && calc_continue(s->c, 4 * s->n); i++) {
		u64 *x = residue(s, vector, i), *y = residue(s, vector, half + i);

		/* (x, y) = (x + y / w^i, x - y / w^i). As w^half = -1, spare is -y / w^i. */
		if (i)
			ring_shift(s, s->spare, y, (half - i) * (64 * s->n / half));
		else
			ring_negate(s, s->spare, y);
		ring_add(s, y, x, s->spare);
		ring_sub(s, x, x, s->spare);
	}
}

/* The transform of @a, or NULL. The caller frees it. */
static u64 *transform(const struct ssa *s, const u64 *a, size_t an)
{
	u64 *vector = calc_alloc(s->c, s->points * (s->n + 1), sizeof(u64));
	size_t i;

	for (i = 0; i < s->points && calc_continue(s->c, s->n); i++) {
		u64 *coefficient = residue(s, vector, i);
		size_t limbs = min(an, s->piece);

		memcpy(coefficient, a, limbs * sizeof(u64));
		memset(coefficient + limbs, 0, (s->n + 1 - limbs) * sizeof(u64));
		a += limbs;
		an -= limbs;
	}
	forward(s, vector, s->points / 2);
	return vector;
}

/* Divides each coefficient by K, and adds it to @r at the place of its piece. */
static void assemble(const struct ssa *s, u64 *r, size_t rn, u64 *vector)
{
	size_t i, at;

	if (s->c->err)
		return;
	memset(r, 0, rn * sizeof(u64));
	for (i = 0, at = 0; at < rn && calc_continue(s->c, 4 * s->n); i++, at += s->piece) {
		/* 1 / K = -2^N / K */
		ring_shift(s, s->spare, residue(s, vector, i), 64 * s->n - s->log_points);
		ring_negate(s, s->spare, s->spare);
		limbs_add(r + at, r + at, rn - at, s->spare, min(s->n, rn - at));
	}
}

static void plan(struct ssa *s, size_t rn)
{
	/* About 4 times the square root of rn, which measured best. */
	s->log_points = fls64(rn) / 2 + 2;
	s->points = (size_t)1 << s->log_points;
	/* The operands have at most K + 1 pieces together, so the product has at most K. */
	s->piece = DIV_ROUND_UP(rn, s->points);
	/*
	 * A coefficient is a sum of up to K products of two pieces, which one more limb
	 * holds. For the roots to be whole shifts, K / 2 must divide N.
	 */
	s->n = roundup(2 * s->piece + 1, DIV_ROUND_UP(s->points / 2, 64));
}

void limbs_mul_ssa(struct calc *c, u64 *r, const u64 *a, size_t an, const u64 *b, size_t bn)
{
	struct ssa s = { .c = c };
	u64 *fa, *fb;
	size_t i;

	plan(&s, an + bn);
	s.spare = calc_alloc(c, s.n + 1, sizeof(u64));
	s.wide = calc_alloc(c, 2 * s.n, sizeof(u64));
	s.scratch = calc_alloc(c, limbs_mul_scratch(s.n), sizeof(u64));

	fa = transform(&s, a, an);
	fb = a == b && an == bn ? fa : transform(&s, b, bn);
	for (i = 0; i < s.points && calc_continue(c, s.n); i++)
		ring_mul(&s, residue(&s, fa, i), residue(&s, fb, i));
	backward(&s, fa, s.points / 2);
	assemble(&s, r, an + bn, fa);

	if (fb != fa)
		kvfree(fb);
	kvfree(fa);
	kvfree(s.scratch);
	kvfree(s.wide);
	kvfree(s.spare);
}
