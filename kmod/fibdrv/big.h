/* SPDX-License-Identifier: GPL-2.0 */
/* Natural numbers of any size. Comments write B for 2^64, the base of a limb. */
#ifndef FIBDRV_BIG_H
#define FIBDRV_BIG_H

#include <linux/kernel.h>
#include <linux/slab.h>
#include <linux/string.h>

#include "fibdrv.h"

#ifndef __SIZEOF_INT128__
#error "fibdrv needs a 64-bit machine"
#endif

/*
 * One calculation, private to the task that runs it.
 *
 * The first error sticks, and turns every later operation into nothing. So a
 * formula reads like a formula, and is checked once, at its end. After an error
 * the numbers mean nothing, but must still be freed.
 */
struct calc {
	struct fib_settings settings;
	size_t work;	/* limb operations since the CPU was last offered */
	int err;
};

/* The top limb is never 0, so zero has no limbs. An empty initialiser gives zero. */
struct big {
	u64 *limb;
	size_t len;
	size_t room;
};

/* big.c. The result @r may be an operand too, except in big_mul(). */
void calc_fail(struct calc *c, int err);
void *calc_alloc(struct calc *c, size_t n, size_t size);
bool calc_continue(struct calc *c, size_t work);

bool big_reserve(struct calc *c, struct big *r, size_t limbs);
void big_free(struct big *r);
void big_set_power(struct calc *c, struct big *r, size_t exponent);
void big_copy(struct calc *c, struct big *r, const struct big *a);
void big_drop_limbs(struct big *r, size_t n);
int big_cmp(const struct big *a, const struct big *b);
void big_add(struct calc *c, struct big *r, const struct big *a, const struct big *b);
void big_sub(struct calc *c, struct big *r, const struct big *a, const struct big *b);
void big_mul(struct calc *c, struct big *r, const struct big *a, const struct big *b);

/* limbs.c: bare arrays, the lowest limb first. Each returns what is carried out. */
u64 limbs_add(u64 *r, const u64 *a, size_t an, const u64 *b, size_t bn);
u64 limbs_sub(u64 *r, const u64 *a, size_t an, const u64 *b, size_t bn);
u64 limbs_add_word(u64 *r, size_t n, u64 word);
u64 limbs_sub_word(u64 *r, size_t n, u64 word);
u64 limbs_add_product(u64 *r, const u64 *a, size_t n, u64 word);
u64 limbs_shift_left(u64 *r, const u64 *a, size_t n, unsigned int bits);
size_t limbs_significant(const u64 *a, size_t n);
int limbs_cmp(const u64 *a, size_t an, const u64 *b, size_t bn);

/* multiply.c and ssa.c: @r gets an + bn limbs and overlaps neither operand. */
void limbs_mul(struct calc *c, u64 *r, const u64 *a, size_t an, const u64 *b, size_t bn);
void limbs_mul_ssa(struct calc *c, u64 *r, const u64 *a, size_t an, const u64 *b, size_t bn);
void limbs_mul_part(struct calc *c, u64 *r, const u64 *a, size_t an, const u64 *b, size_t bn,
		    u64 *scratch);
size_t limbs_mul_scratch(size_t n);

/* decimal.c */
char *big_to_decimal(struct calc *c, const struct big *a, size_t *size);

/* sequence.c */
void big_fibonacci(struct calc *c, struct big *r, u64 k);

#endif
