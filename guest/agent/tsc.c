// SPDX-License-Identifier: MIT
/*
 * Measures the host's TSC rate, which an emulated guest shares. The guest is told the rate, because
 * its own calibration fails or hangs when the host is busy.
 */
#include "agent.h"

#ifdef __x86_64__

struct instant {
	int64_t ns;
	uint64_t ticks;
};

/* Reads both clocks several times, and keeps the reading that took the least time. */
static struct instant now(void)
{
	uint64_t narrowest = UINT64_MAX;
	struct instant best = { 0 };

	for (int i = 0; i < 20; i++) {
		uint64_t before = __builtin_ia32_rdtsc(), after;
		struct timespec time;

		clock_gettime(CLOCK_MONOTONIC, &time);
		after = __builtin_ia32_rdtsc();
		if (after - before >= narrowest)
			continue;
		narrowest = after - before;
		best.ns = time.tv_sec * 1000000000LL + time.tv_nsec;
		best.ticks = before + narrowest / 2;
	}
	return best;
}

int print_tsc_khz(void)
{
	struct instant start = now(), end;

	nanosleep(&(struct timespec){ .tv_nsec = 20000000 }, NULL);
	end = now();
	printf("%.0f\n", (end.ticks - start.ticks) * 1e6 / (end.ns - start.ns));
	return 0;
}

#else

int print_tsc_khz(void)
{
	fputs("this processor has no TSC\n", stderr);
	return 1;
}

#endif
