// SPDX-License-Identifier: MIT
/* Numbers on the command line and in the output. suites/fibdrv/plan.js reads the same lists. */
#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fib.h"

void *allocate(size_t size)
{
	void *memory = calloc(1, size);

	if (!memory)
		err(1, "no memory for %zu bytes", size);
	return memory;
}

/* Parses the number at *text, and skips it and @after. If @after is NULL, the word must end. */
static uint64_t take_number(const char **text, const char *after)
{
	uint64_t number;
	char *end;

	errno = 0;
	number = strtoull(*text, &end, 10);
	if (!isdigit((unsigned char)**text) || errno || number > INT64_MAX ||
	    (after ? strncmp(end, after, strlen(after)) : *end))
		errx(2, "wanted a number%s%s, found \"%s\"", after ? " and then " : "",
		     after ?: "", *text);
	*text = end + (after ? strlen(after) : 0);
	return number;
}

static bool take_prefix(const char **text, const char *prefix)
{
	if (strncmp(*text, prefix, strlen(prefix)))
		return false;
	*text += strlen(prefix);
	return true;
}

uint64_t parse_number(const char *text)
{
	return take_number(&text, NULL);
}

void parse_lengths(const char *word, size_t *an, size_t *bn)
{
	*an = take_number(&word, "x");
	*bn = take_number(&word, NULL);
	if (!*an || !*bn || *an > FIB_MAX_LIMBS || *bn > FIB_MAX_LIMBS)
		errx(2, "an operand has from 1 to %d limbs", FIB_MAX_LIMBS);
}

/* A linear congruential generator. Only its upper half is random enough to use. */
uint64_t next_random(uint64_t *state)
{
	*state = *state * 6364136223846793005 + 1442695040888963407;
	return *state >> 32;
}

/* The first k whose F(k) does not fit in @limbs. F(k) is phi^k / sqrt(5), rounded. */
static uint64_t first_past(uint64_t limbs)
{
	return ceil((64.0 * limbs + log2(sqrt(5))) / log2((1 + sqrt(5)) / 2));
}

void visit_list(struct client *client, const char *list, number_fn *visit)
{
	uint64_t from, to;
	bool limbs, halves;

	if (take_prefix(&list, "random:")) {
		uint64_t state = take_number(&list, ":");
		uint64_t count = take_number(&list, ":");
		uint64_t max = take_number(&list, NULL);

		while (count--)
			visit(client, next_random(&state) % (max + 1));
		return;
	}

	limbs = take_prefix(&list, "limbs:");
	halves = !limbs && take_prefix(&list, "halves:");
	from = strstr(list, "..") ? take_number(&list, "..") : parse_number(list);
	to = parse_number(list);
	if (to < from)
		errx(2, "the range %" PRIu64 "..%" PRIu64 " is empty", from, to);

	for (uint64_t n = from; n <= to; n++) {
		uint64_t first = n, last = n;

		if (limbs) {
			/* F(k) grows from n limbs to n + 1. */
			last = first_past(n);
			first = last - 1;
		} else if (halves) {
			/* Here the operands of the last doubling, F(k/2) to F(k/2 + 2), grow. */
			last = 2 * first_past(n) + 1;
			first = last - 7;
		}
		for (uint64_t k = first; k <= last; k++)
			visit(client, k);
	}
}

/* Prints 16 hex digits per limb, highest limb first. printf() would be slower than the driver. */
void print_limbs(const uint64_t *limbs, size_t n)
{
	char *text = allocate(16 * n + 1), *end = text + 16 * n;

	for (size_t i = 0; i < n; i++)
		for (int shift = 0; shift < 64; shift += 4)
			*--end = "0123456789abcdef"[limbs[i] >> shift & 15];
	fwrite(text, 16, n, stdout);
	free(text);
}
