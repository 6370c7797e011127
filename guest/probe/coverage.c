// SPDX-License-Identifier: GPL-2.0
/* Records each edge between two basic blocks the first time that it is taken. */
#include <linux/hash.h>
#include <linux/vmalloc.h>

#include "probe.h"

#define EDGE_BITS	16
#define MAX_PROBES	16

/* The task that made the last mark. Only its edges guide the search, since they repeat. */
struct task_struct *traced;
bool with_operands;
unsigned int nr_marks;
/* Counts basic blocks, as a measure of time that is the same in every run. */
unsigned long work_done;

static u64 *edges;
static u32 previous;

int coverage_init(void)
{
	edges = vzalloc(sizeof(*edges) << EDGE_BITS);
	return edges ? 0 : -ENOMEM;
}

long mark(bool operands)
{
	record((struct event){ .type = EVENT_MARK, .a = work_done });
	traced = current;
	with_operands = operands;
	nr_marks++;
	work_done = 0;
	previous = 1;
	return nr_events();
}

void kernrig_block(void)
{
	u32 site = _RET_IP_, from = 0, slot, i;
	u64 edge;

	if (is_traced()) {
		from = previous;
		previous = site;
		work_done++;
	}
	edge = (u64)from << 32 | site;
	slot = hash_64(edge, EDGE_BITS);
	for (i = 0; i < MAX_PROBES; i++) {
		u64 *entry = &edges[(slot + i) % (1 << EDGE_BITS)];

		if (*entry == edge)
			return;
		if (*entry)
			continue;
		*entry = edge;
		record((struct event){ site, EVENT_EDGE, .detail = from != 0, .a = from });
		return;
	}
}
EXPORT_SYMBOL(kernrig_block);
