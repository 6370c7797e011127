// SPDX-License-Identifier: MIT
/* Puts values that only the guest knows into a call: pointers, and what earlier calls returned. */
#include "agent.h"

#include <sys/param.h>

#define KEPT_BYTES	1024
/* The argument that holds an ioctl's buffer or integer. */
#define LINKED_ARG	2

/* The host has checked that each link lies within its buffers. */
struct link {
	/* An offset in the buffer, or -1 for the argument itself. */
	int64_t at, size;
	/* The slot of an earlier call, or -1 for a pointer into this call's buffer. */
	int64_t slot;
	/* An offset in that call's buffer, or -1 for its result. */
	int64_t from;
};

static struct kept {
	int64_t result;
	char bytes[KEPT_BYTES];
} kept[NR_SLOTS];

void keep_result(int64_t slot, int64_t result, const struct buffer *data)
{
	struct kept *entry = &kept[slot % NR_SLOTS];

	*entry = (struct kept){ .result = result };
	if (data->end)
		memcpy(entry->bytes, data->bytes, MIN(data->end, KEPT_BYTES));
}

void apply_links(const char *next, const char *end, long *args)
{
	struct link link;

	for (; next + sizeof(link) <= end; next += sizeof(link)) {
		int64_t value = 0;

		memcpy(&link, next, sizeof(link));
		if (link.slot < 0)
			value = args[LINKED_ARG] + link.from;
		else if (link.from < 0)
			value = kept[link.slot].result;
		else
			memcpy(&value, kept[link.slot].bytes + link.from, link.size);
		if (link.at < 0)
			args[LINKED_ARG] = value;
		else
			memcpy((char *)args[LINKED_ARG] + link.at, &value, link.size);
	}
}
