// SPDX-License-Identifier: GPL-2.0
/* The linear loops over limbs, on which everything else is built. */
#include "big.h"

/* r += word. Stops as soon as the carry does. */
u64 limbs_add_word(u64 *r, size_t n, u64 word)
{
	size_t i;

	for (i = 0; word && i < n; i++) {
		r[i] += word;
		word = r[i] < word;
	}
	return word;
}

/* r -= word. Stops as soon as the borrow does. */
u64 limbs_sub_word(u64 *r, size_t n, u64 word)
{
	size_t i;

	for (i = 0; word && i < n; i++) {
		u64 limb = r[i];

		r[i] = limb - word;
		word = limb < word;
	}
	return word;
}

/* r = a + b, in an >= bn limbs. @r may be either operand. */
u64 limbs_add(u64 *r, const u64 *a, size_t an, const u64 *b, size_t bn)
{
	u64 carry = 0;
	size_t i;

	for (i = 0; i < bn; i++) {
		u64 limb = a[i], sum = limb + b[i], total = sum + carry;

		carry = (sum < limb) | (total < sum);
		r[i] = total;
	}
	if (r != a && an > bn)
		memcpy(r + bn, a + bn, (an - bn) * sizeof(u64));
	return limbs_add_word(r + bn, an - bn, carry);
}

/* r = a - b, in an >= bn limbs. @r may be either operand. */
u64 limbs_sub(u64 *r, const u64 *a, size_t an, const u64 *b, size_t bn)
{
	u64 borrow = 0;
	size_t i;

	for (i = 0; i < bn; i++) {
		u64 limb = a[i], difference = limb - b[i], total = difference - borrow;

		borrow = (difference > limb) | (total > difference);
		r[i] = total;
	}
	if (r != a && an > bn)
		memcpy(r + bn, a + bn, (an - bn) * sizeof(u64));
	return limbs_sub_word(r + bn, an - bn, borrow);
}

/* r += a * word. The sum fits, just: (B - 1)^2 + 2(B - 1) = B^2 - 1. */
u64 limbs_add_product(u64 *r, const u64 *a, size_t n, u64 word)
{
	u64 carry = 0;
	size_t i;

	for (i = 0; i < n; i++) {
		__uint128_t sum = (__uint128_t)a[i] * word + r[i] + carry;

		r[i] = sum;
		carry = sum >> 64;
	}
	return carry;
}

/* r = a << bits, for fewer than 64 bits. */
u64 limbs_shift_left(u64 *r, const u64 *a, size_t n, unsigned int bits)
{
	u64 carry = 0;
	size_t i;

	for (i = 0; i < n; i++) {
		u64 limb = a[i];

		r[i] = limb << bits | carry;
		/* In two steps, because a shift by 64 is undefined. */
		carry = limb >> 1 >> (63 - bits);
	}
	return carry;
}

/* The length without leading zeros. */
size_t limbs_significant(const u64 *a, size_t n)
{
	while (n && !a[n - 1])
		n--;
	return n;
}

/* The sign of a - b. */
int limbs_cmp(const u64 *a, size_t an, const u64 *b, size_t bn)
{
	an = limbs_significant(a, an);
	bn = limbs_significant(b, bn);
	if (an != bn)
		return an < bn ? -1 : 1;
	while (an--)
		if (a[an] != b[an])
			return a[an] < b[an] ? -1 : 1;
	return 0;
}
