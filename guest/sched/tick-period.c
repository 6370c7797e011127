// SPDX-License-Identifier: MIT
/*
 * Prints the period of the timer tick, from the steps of the clock that only the tick moves.
 * A busy host merges ticks, so the period is the greatest common divisor of the steps.
 */
#define _GNU_SOURCE
#include <stdio.h>

#include "task.h"

#define STEPS		25
#define GRAIN_NS	100000

static int64_t gcd(int64_t a, int64_t b)
{
	return b ? gcd(b, a % b) : a;
}

int main(void)
{
	int64_t now = read_clock(CLOCK_MONOTONIC_COARSE), period = 0;

	for (int step = 0; step < STEPS; step++) {
		int64_t before = now;

		while (!ticked(&now))
			;
		period = gcd(period, (now - before + GRAIN_NS / 2) / GRAIN_NS);
	}
	printf("%.1f ms\n", period * GRAIN_NS / 1e6);
	return 0;
}
