// SPDX-License-Identifier: GPL-2.0
/*
 * Fills a module's new heap objects with a pattern, and logs where that pattern is copied to the
 * user. The thunk for __fentry__ fills the stack. Data may equal the pattern by chance, so the host
 * believes a line only if it appears under each of several patterns.
 */
#include <linux/hash.h>
#include <linux/slab.h>
#include <linux/tracepoint.h>
#include <linux/uaccess.h>

#include "probe.h"

#define SEEN_BITS	12
#define MAX_CHECKED	65536
/* Random data has the pattern every 256 bytes, so in a long copy only a run of it counts. */
#define SHORT_COPY	256
#define LONG_RUN	3

u8 kernrig_pattern;
EXPORT_SYMBOL(kernrig_pattern);

static DECLARE_BITMAP(seen, 1 << SEEN_BITS);

static void on_kmalloc(void *data, unsigned long caller, const void *address, size_t size,
		       size_t room, unsigned long flags)
{
	if (caller >= MODULES_VADDR && !ZERO_OR_NULL_PTR(address) &&
	    !(flags & (__force unsigned long)__GFP_ZERO))
		memset((void *)address, kernrig_pattern, size);
}

static void watch_kmalloc(struct tracepoint *tracepoint, void *error)
{
	if (!strcmp(tracepoint->name, "kmalloc"))
		*(int *)error = tracepoint_probe_register(tracepoint, on_kmalloc, NULL);
}

int fill_with(u8 pattern)
{
	int error = kernrig_pattern ? 0 : -ENOENT;

	if (error && IS_ENABLED(CONFIG_TRACEPOINTS))
		for_each_kernel_tracepoint(watch_kmalloc, &error);
	kernrig_pattern = pattern;
	bitmap_zero(seen, 1 << SEEN_BITS);
	return error;
}

void check_initialized(unsigned long site, const void *bytes, size_t size)
{
	size_t at, run = 0, wanted = size > SHORT_COPY ? LONG_RUN : 1;
	u8 part[64];

	for (at = 0; at < min_t(size_t, size, MAX_CHECKED) && run < wanted; at++) {
		if (at % sizeof(part) == 0 &&
		    copy_from_kernel_nofault(part, bytes + at, min(sizeof(part), size - at)))
			return;
		run = part[at % sizeof(part)] == kernrig_pattern ? run + 1 : 0;
	}
	if (run == wanted && !test_and_set_bit(hash_64(site << 16 ^ at, SEEN_BITS), seen))
		pr_info("kernrig_probe: pattern at byte %zu of %zu, copied at 0x%lx\n", at - run,
			size, site);
}
