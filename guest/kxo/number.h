/* SPDX-License-Identifier: MIT */
#ifndef XO_NUMBER_H
#define XO_NUMBER_H

#include <ctype.h>
#include <err.h>
#include <stdlib.h>

/* Parses an option's decimal value. Exits with 2 if it is not a number, or is out of range. */
static inline unsigned int option_number(const char *name, const char *text,
					 unsigned int min, unsigned int max)
{
	char *end;
	unsigned long long value = strtoull(text, &end, 10);

	if (!isdigit((unsigned char)*text) || *end || value < min || value > max)
		errx(2, "--%s takes a number from %u to %u, not \"%s\"", name, min, max, text);
	return value;
}

#endif
