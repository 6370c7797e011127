// SPDX-License-Identifier: MIT
/*
 * xo-latency: measures the time from the kernel's timestamp on a move until the read of that move
 * returns, and prints one JSON line per move. No sample is dropped. An impossible sample ends the
 * run with an error, and then nothing is printed.
 */
#include <fcntl.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "../../kmod/kxo/protocol.h"
#include "number.h"

#define DELAY_FILE	"/sys/module/kxo/parameters/delay_us"
#define MAX_SAMPLES	1000000

static const struct option options[] = {
	{ "compact", no_argument, NULL, 'c' },
	{ "samples", required_argument, NULL, 'n' },
	{ 0 }
};

static uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

static unsigned int injected_delay(void)
{
	FILE *file = fopen(DELAY_FILE, "r");
	unsigned int delay;

	if (!file || fscanf(file, "%u", &delay) != 1)
		err(1, "cannot read %s (is kxo loaded?)", DELAY_FILE);
	fclose(file);
	return delay;
}

static uint64_t take_sample(int device, ssize_t size, uint64_t opened, unsigned int n)
{
	char data[KXO_FRAME_SIZE];
	ssize_t got = read(device, data, size);
	uint64_t arrived = now(), stamp;

	if (got < 0)
		err(1, "sample %u: cannot read", n);
	if (got == 0)
		errx(1, "sample %u: the match is over; see the games parameter and kxo_state", n);
	if (got != size)
		errx(1, "sample %u: got %zd bytes of %zd", n, got, size);
	if (ioctl(device, KXO_IOC_STAMP, &stamp))
		err(1, "sample %u: no stamp", n);
	if (stamp < opened)
		errx(1, "sample %u: stamp %" PRIu64 " is older than the open at %" PRIu64
		     "; is there another reader?", n, stamp, opened);
	if (stamp > arrived)
		errx(1, "sample %u: stamp %" PRIu64 " is later than its arrival at %" PRIu64,
		     n, stamp, arrived);
	return arrived - stamp;
}

int main(int argc, char **argv)
{
	unsigned int count = 100, delay;
	uint64_t *samples, opened;
	bool compact = false;
	const char *path;
	int option, device;

	while ((option = getopt_long(argc, argv, "", options, NULL)) != -1 && option != '?') {
		if (option == 'c')
			compact = true;
		else
			count = option_number("samples", optarg, 1, MAX_SAMPLES);
	}
	if (option == '?' || optind < argc)
		errx(2, "usage: xo-latency [--compact] [--samples N]");

	delay = injected_delay();
	samples = calloc(count, sizeof(*samples));
	if (!samples)
		err(1, "no memory for %u samples", count);

	path = compact ? "/dev/kxo-moves" : "/dev/kxo";
	opened = now();
	device = open(path, O_RDONLY);
	if (device < 0)
		err(1, "cannot open %s", path);
	/* Printing waits until the end, or moves would queue up behind it. */
	for (unsigned int i = 0; i < count; i++)
		samples[i] = take_sample(device, compact ? 1 : KXO_FRAME_SIZE, opened, i + 1);
	close(device);

	for (unsigned int i = 0; i < count; i++) {
		printf("{\"metric\": \"latency\", \"unit\": \"ns\", \"value\": %" PRIu64, samples[i]);
		printf(", \"params\": {\"protocol\": \"%s\", \"delay_us\": %u}}\n",
		       compact ? "compact" : "classic", delay);
	}
	free(samples);
	if (fflush(stdout) || ferror(stdout))
		err(1, "cannot write the samples");
	return 0;
}
