// SPDX-License-Identifier: MIT
/* Prints the driver's results as text, which the suite verifies on the host. */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "fib.h"

enum pattern { ZERO, ONE, ONES, TOP_BIT, ONE_LIMB, RUNS, RANDOM, SAME };

static const char *const pattern_names[] = {
	"zero", "one", "ones", "top-bit", "one-limb", "runs", "random", "same",
};

/*
 * All-ones operands carry furthest and give the largest coefficients. A single limb of 1 transforms
 * into the roots of unity, including the awkward -1. SAME squares the first operand.
 */
static const enum pattern pairs[][2] = {
	{ ZERO, ONES }, { ONES, ZERO }, { ONE, RANDOM }, { ONES, ONES }, { ONES, SAME },
	{ TOP_BIT, TOP_BIT }, { ONE_LIMB, RANDOM }, { RANDOM, ONE_LIMB }, { ONE_LIMB, SAME },
	{ RUNS, RUNS }, { ONES, RUNS }, { RANDOM, RANDOM },
};

static uint64_t *operand(enum pattern pattern, size_t n)
{
	uint64_t *limbs = allocate(n * sizeof(*limbs));
	static uint64_t state = 1;

	for (size_t i = 0; i < n; i++) {
		if (pattern == ONES || (pattern == RUNS && next_random(&state) & 1)) {
			limbs[i] = UINT64_MAX;
		} else if (pattern == RANDOM) {
			limbs[i] = next_random(&state) << 32;
			limbs[i] |= next_random(&state);
		}
	}
	if (pattern == ONE)
		limbs[0] = 1;
	else if (pattern == TOP_BIT)
		limbs[n - 1] = 1ULL << 63;
	else if (pattern == ONE_LIMB)
		limbs[next_random(&state) % n] = 1;
	return limbs;
}

/* Prints "K VALUE"; limbs are in hex, after 0x. */
void print_value(struct client *client, uint64_t k)
{
	size_t count = read_count(client, k);
	void *buffer = allocate(count);
	ssize_t ret = pread(client->fd, buffer, count, k);

	if (ret < 0)
		err(1, "cannot read F(%" PRIu64 ") with mode=%s algorithm=%s multiplier=%s", k,
		    mode_names[client->settings.mode], algorithm_names[client->settings.algorithm],
		    multiplier_names[client->settings.multiplier]);
	if (is_big(client) && ((size_t)ret > count ||
			       (client->settings.mode == FIB_LIMBS && ret % sizeof(uint64_t))))
		errx(1, "F(%" PRIu64 ") came as %zd bytes, with room for %zu", k, ret, count);

	printf("%" PRIu64 " ", k);
	if (client->settings.mode == FIB_LIMBS) {
		fputs("0x", stdout);
		print_limbs(buffer, ret / sizeof(uint64_t));
	} else if (client->settings.mode == FIB_DECIMAL) {
		fwrite(buffer, 1, ret, stdout);
	} else {
		printf("%zd", ret);
	}
	putchar('\n');
	free(buffer);
}

/* Prints " NAME=PRODUCT" for each multiplier, or "agrees" if it equals the schoolbook product. */
static void print_each_multiplier(struct client *client, const uint64_t *a, size_t an,
				  const uint64_t *b, size_t bn)
{
	static const enum fib_multiplier order[] = {
		FIB_SCHOOLBOOK, FIB_KARATSUBA, FIB_SSA, FIB_AUTO,
	};
	size_t size = (an + bn) * sizeof(uint64_t);
	uint64_t *first = allocate(size), *other = allocate(size);

	for (size_t i = 0; i < ARRAY_SIZE(order); i++) {
		const char *name = multiplier_names[order[i]];
		uint64_t *product = i ? other : first;

		client->settings.multiplier = order[i];
		apply_settings(client);
		memset(product, 0x5a, size);
		if (multiply(client->fd, a, an, b, bn, product) != (long)size)
			err(1, "%s gave no product of %zux%zu limbs", name, an, bn);

		printf(" %s=", name);
		if (i && !memcmp(first, other, size))
			fputs("agrees", stdout);
		else
			print_limbs(product, an + bn);
	}
	free(other);
	free(first);
}

/* Prints "PATTERN*PATTERN A B NAME=PRODUCT..." for each pair of patterns. */
void print_products(struct client *client, const char *word)
{
	size_t an, bn;

	parse_lengths(word, &an, &bn);
	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
		bool square = pairs[i][1] == SAME;
		uint64_t *a = operand(pairs[i][0], an), *b = square ? a : operand(pairs[i][1], bn);

		printf("%s*%s ", pattern_names[pairs[i][0]], pattern_names[pairs[i][1]]);
		print_limbs(a, an);
		putchar(' ');
		print_limbs(b, square ? an : bn);
		print_each_multiplier(client, a, an, b, square ? an : bn);
		putchar('\n');
		if (!square)
			free(b);
		free(a);
	}
}

static void print_decimal(struct client *client, const char *name, const uint64_t *a, size_t n)
{
	char *digits = allocate(FIB_DECIMAL_SIZE(n));
	long size = to_decimal(client->fd, a, n, digits, FIB_DECIMAL_SIZE(n));

	if (size < 0)
		err(1, "no digits for %s of %zu limbs", name, n);
	printf("%s ", name);
	print_limbs(a, n);
	putchar(' ');
	fwrite(digits, 1, size, stdout);
	putchar('\n');
	free(digits);
}

/* Returns 10^(19n), which fits in n limbs. */
static uint64_t *power_of_ten(size_t n)
{
	uint64_t *limbs = operand(ONE, n);

	for (size_t chunks = 1; chunks <= n; chunks++) {
		__uint128_t carry = 0;

		for (size_t i = 0; i < chunks; i++) {
			carry += (__uint128_t)limbs[i] * 10000000000000000000U;
			limbs[i] = carry;
			carry >>= 64;
		}
	}
	return limbs;
}

/* Prints "PATTERN HEX DIGITS" for each pattern, a power of ten, and the nines just below it. */
void print_decimals(struct client *client, uint64_t n)
{
	uint64_t *a;

	if (!n || n > FIB_MAX_LIMBS)
		errx(2, "an operand has from 1 to %d limbs", FIB_MAX_LIMBS);
	for (enum pattern pattern = ZERO; pattern <= RANDOM; pattern++) {
		a = operand(pattern, n);
		print_decimal(client, pattern_names[pattern], a, n);
		free(a);
	}

	a = power_of_ten(n);
	print_decimal(client, "power-of-ten", a, n);
	for (size_t i = 0; !a[i]--; i++)
		;
	print_decimal(client, "nines", a, n);
	free(a);
}
