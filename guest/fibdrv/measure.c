// SPDX-License-Identifier: MIT
/*
 * Prints timings as the JSON lines that kernrig's measure step reads. Each call gives three: the
 * time in the driver, the time that the caller sees, and the difference, which is the cost of
 * entering and leaving the kernel. No sample is dropped or averaged here.
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "fib.h"

/* A read of F(k), or a product if there are operands. */
struct call {
	uint64_t k;
	uint64_t *a, *b;
	size_t an, bn;
	size_t size;	/* of the buffer for the result */
	char params[256];
};

struct sample {
	int64_t kernel, user, faults;
};

static int64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static int64_t page_faults(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_minflt + usage.ru_majflt;
}

/* Each sample has new pages, since only the first touch of a page shows what mlock saves. */
static struct sample take_sample(struct client *client, const struct call *call)
{
	void *buffer = mmap(NULL, call->size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct sample sample;
	int64_t faults, start;
	long ret;

	if (buffer == MAP_FAILED)
		err(1, "cannot map %zu bytes", call->size);

	faults = page_faults();
	start = now();
	if (call->a)
		ret = multiply(client->fd, call->a, call->an, call->b, call->bn, buffer);
	else
		ret = pread(client->fd, buffer, call->size, call->k);
	sample.user = now() - start;
	if (ret < 0)
		err(1, "the call failed, with %s", call->params);
	sample.faults = page_faults() - faults;

	sample.kernel = write(client->fd, "", 1);
	if (sample.kernel < 0)
		err(1, "cannot get the driver's timing");
	munmap(buffer, call->size);
	return sample;
}

static void print_metric(const struct call *call, const char *name, const char *unit, int64_t value)
{
	printf("{\"metric\":\"%s\",\"unit\":\"%s\",\"value\":%" PRId64 ",\"params\":{%s}}\n",
	       name, unit, value, call->params);
}

static void measure_call(struct client *client, const struct call *call)
{
	struct sample *samples = allocate(client->rounds * sizeof(*samples));

	if (client->mlock && mlockall(MCL_CURRENT | MCL_FUTURE))
		err(1, "cannot lock the memory");
	for (unsigned int i = 0; i < client->rounds; i++)
		samples[i] = take_sample(client, call);
	if (client->mlock)
		munlockall();

	for (unsigned int i = 0; i < client->rounds; i++) {
		print_metric(call, "kernel", "ns", samples[i].kernel);
		print_metric(call, "user", "ns", samples[i].user);
		print_metric(call, "crossing", "ns", samples[i].user - samples[i].kernel);
		if (client->faults)
			print_metric(call, "faults", "faults", samples[i].faults);
	}
	free(samples);
}

static void measure_read(struct client *client, uint64_t k)
{
	const struct fib_settings *settings = &client->settings;
	struct call call = { .k = k, .size = read_count(client, k) };

	/* The driver would clamp k, and the sample would carry the wrong label. */
	if (!is_big(client) && k > FIB_WORD_MAX_K)
		errx(2, "F(%" PRIu64 ") needs mode=limbs or mode=decimal", k);
	snprintf(call.params, sizeof(call.params),
		 "\"k\":%" PRIu64 ",\"mode\":\"%s\",\"algorithm\":\"%s\",\"multiplier\":\"%s\",\"mlock\":\"%s\"",
		 k, mode_names[settings->mode], algorithm_names[settings->algorithm],
		 multiplier_names[settings->multiplier], client->mlock ? "on" : "off");
	measure_call(client, &call);
}

static void measure_product(struct client *client, const char *word)
{
	struct call call = { 0 };
	uint64_t state = 1;

	parse_lengths(word, &call.an, &call.bn);
	call.size = (call.an + call.bn) * sizeof(uint64_t);
	call.a = allocate(call.size);
	call.b = call.a + call.an;
	for (size_t i = 0; i < call.an + call.bn; i++)
		call.a[i] = next_random(&state) * 0x100000001;

	snprintf(call.params, sizeof(call.params),
		 "\"limbs\":%zu,\"by\":%zu,\"multiplier\":\"%s\",\"mlock\":\"%s\"",
		 call.an, call.bn, multiplier_names[client->settings.multiplier],
		 client->mlock ? "on" : "off");
	measure_call(client, &call);
	free(call.a);
}

void measure(struct client *client, const char *word)
{
	if (strchr(word, 'x'))
		measure_product(client, word);
	else
		visit_list(client, word, measure_read);
}
