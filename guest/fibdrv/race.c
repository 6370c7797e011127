// SPDX-License-Identifier: MIT
/*
 * Two threads, each with a file and a CPU of its own, read as fast as they can.
 * They share nothing in user space or the VFS, so a wrong value is the driver's.
 */
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "fib.h"

struct racer {
	struct client client;
	int cpu;
	pthread_t thread;
};

static uint64_t truth[FIB_WORD_MAX_K + 1];
static uint64_t wanted_reads;
static bool stop_when_wrong;
static atomic_int finished;
static atomic_ulong wrong;

static void *run_racer(void *argument)
{
	struct racer *racer = argument;
	uint64_t state = racer->cpu, reads = 0;
	cpu_set_t cpus;
	char byte;

	CPU_ZERO(&cpus);
	CPU_SET(racer->cpu, &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus))
		err(1, "cannot move to CPU %d", racer->cpu);

	/* The faster thread continues until the slower is done, so they are sure to overlap. */
	while (finished < 2 && !(stop_when_wrong && wrong)) {
		unsigned int k = next_random(&state) % ARRAY_SIZE(truth);
		ssize_t value = pread(racer->client.fd, &byte, 1, k);

		if (value < 0)
			err(1, "cannot read F(%u)", k);
		if ((uint64_t)value != truth[k] && !wrong++)
			printf("F(%u) came as %zd, not %zd\n", k, value, (ssize_t)truth[k]);
		if (++reads == wanted_reads)
			finished++;
	}
	return NULL;
}

/* @word is the number of reads for each thread, "until-wrong" or "forever". */
void race(struct client *client, const char *word)
{
	struct racer racers[2] = { { *client, .cpu = 0 }, { *client, .cpu = 1 } };

	if (is_big(client))
		errx(2, "the threads need a mode whose values fit a word");
	stop_when_wrong = !strcmp(word, "until-wrong");
	wanted_reads = 0;
	if (!stop_when_wrong && strcmp(word, "forever")) {
		wanted_reads = parse_number(word);
		if (!wanted_reads)
			errx(2, "each thread needs at least one read");
	}
	finished = 0;
	wrong = 0;

	truth[1] = 1;
	for (size_t k = 2; k < ARRAY_SIZE(truth); k++)
		truth[k] = truth[k - 1] + truth[k - 2];

	racers[1].client.fd = open_device();
	apply_settings(&racers[1].client);
	for (int i = 0; i < 2; i++) {
		errno = pthread_create(&racers[i].thread, NULL, run_racer, &racers[i]);
		if (errno)
			err(1, "cannot start a thread");
	}
	for (int i = 0; i < 2; i++)
		pthread_join(racers[i].thread, NULL);
	close(racers[1].client.fd);
	printf("%lu wrong\n", wrong);
}
