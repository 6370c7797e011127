// SPDX-License-Identifier: GPL-2.0
/* Numbers that own their limbs, and the calculation that they are part of. */
#include <linux/sched/signal.h>

#include "big.h"

/* Some tens of microseconds on a real CPU. */
#define WORK_BETWEEN_PAUSES	(1 << 15)

void calc_fail(struct calc *c, int err)
{
	if (!c->err)
		c->err = err;
}

/* Returns NULL exactly when @c has failed, now or before. Free with kvfree(). */
void *calc_alloc(struct calc *c, size_t n, size_t size)
{
	void *memory;

	if (c->err)
		return NULL;
	/* User space chooses the size: charge it, and do not let it fill the log. */
	memory = kvmalloc_array(n, size, GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!memory)
		calc_fail(c, -ENOMEM);
	return memory;
}

/*
 * Every long loop announces its next @work limb operations here, and stops on
 * false. Only a fatal signal stops it: a call that restarted from nothing on each
 * tick of a profiler would never end.
 */
bool calc_continue(struct calc *c, size_t work)
{
	c->work += work;
	if (c->work >= WORK_BETWEEN_PAUSES) {
		c->work = 0;
		cond_resched();
		if (fatal_signal_pending(current))
			calc_fail(c, -EINTR);
	}
	return !c->err;
}

/* Makes room for @limbs and keeps the value. False if @c has failed. */
bool big_reserve(struct calc *c, struct big *r, size_t limbs)
{
	u64 *limb;

	if (r->limb && limbs <= r->room)
		return !c->err;

	limbs = max_t(size_t, limbs, 1);
	limb = calc_alloc(c, limbs, sizeof(u64));
	if (!limb)
		return false;
	if (r->len)
		memcpy(limb, r->limb, r->len * sizeof(u64));
	kvfree(r->limb);
	r->limb = limb;
	r->room = limbs;
	return true;
}

void big_free(struct big *r)
{
	kvfree(r->limb);
	*r = (struct big){};
}

/* r = B^exponent */
void big_set_power(struct calc *c, struct big *r, size_t exponent)
{
	if (!big_reserve(c, r, exponent + 1))
		return;
	memset(r->limb, 0, exponent * sizeof(u64));
	r->limb[exponent] = 1;
	r->len = exponent + 1;
}

void big_copy(struct calc *c, struct big *r, const struct big *a)
{
	if (!big_reserve(c, r, a->len))
		return;
	if (a->len)
		memmove(r->limb, a->limb, a->len * sizeof(u64));
	r->len = a->len;
}

/* r /= B^n */
void big_drop_limbs(struct big *r, size_t n)
{
	r->len -= min(n, r->len);
	if (r->len)
		memmove(r->limb, r->limb + n, r->len * sizeof(u64));
}

int big_cmp(const struct big *a, const struct big *b)
{
	return limbs_cmp(a->limb, a->len, b->limb, b->len);
}

void big_add(struct calc *c, struct big *r, const struct big *a, const struct big *b)
{
	u64 carry;

	if (a->len < b->len)
		swap(a, b);
	if (!big_reserve(c, r, a->len + 1) || !calc_continue(c, a->len))
		return;
	carry = limbs_add(r->limb, a->limb, a->len, b->limb, b->len);
	r->limb[a->len] = carry;
	r->len = a->len + carry;
}

/* For a >= b. Anything else is a bug in the caller. */
void big_sub(struct calc *c, struct big *r, const struct big *a, const struct big *b)
{
	if (!big_reserve(c, r, a->len) || !calc_continue(c, a->len))
		return;
	if (a->len < b->len || limbs_sub(r->limb, a->limb, a->len, b->limb, b->len))
		calc_fail(c, -EDOM);
	r->len = limbs_significant(r->limb, a->len);
}

void big_mul(struct calc *c, struct big *r, const struct big *a, const struct big *b)
{
	r->len = 0;
	if (!a->len || !b->len || !big_reserve(c, r, a->len + b->len))
		return;
	limbs_mul(c, r->limb, a->limb, a->len, b->limb, b->len);
	if (!c->err)
		r->len = limbs_significant(r->limb, a->len + b->len);
}
