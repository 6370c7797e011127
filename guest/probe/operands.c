// SPDX-License-Identifier: GPL-2.0
/* Records what the traced task compares and copies, from which the host learns valid inputs. */
#include <linux/hash.h>
#include <linux/uaccess.h>

#include "probe.h"

/* A loop's comparisons are alike, so a site is recorded only this often between two marks. */
#define PER_SITE	8
#define SITE_BITS	10
#define MAX_CASES	256
#define MAX_TEXT	48
/* Under emulation, about this many basic blocks run in a millisecond. */
#define WORK_PER_MS	1000
#define USUAL_SLEEP_MS	20

static struct { u32 site, marks, count; } sites[1 << SITE_BITS];

static bool is_wanted(u32 site)
{
	typeof(&sites[0]) entry = &sites[hash_32(site, SITE_BITS)];

	if (!with_operands || !is_traced())
		return false;
	if (entry->site != site || entry->marks != nr_marks)
		*entry = (typeof(*entry)){ site, nr_marks };
	return entry->count++ < PER_SITE;
}

void kernrig_compare(u64 a, u64 b, unsigned int size, bool constant)
{
	u32 site = _RET_IP_;

	if (is_wanted(site))
		record((struct event){ site, constant ? EVENT_CONSTANT : EVENT_COMPARE,
				       .detail = size, a, b });
}
EXPORT_SYMBOL(kernrig_compare);

/* @cases holds their number, their width in bits, and then their values. */
void kernrig_cases(u64 value, const u64 *cases)
{
	u32 site = _RET_IP_, i;

	if (!is_wanted(site))
		return;
	for (i = 0; i < min_t(u64, cases[0], MAX_CASES); i++)
		record((struct event){ site, EVENT_CONSTANT, .detail = cases[1] / 8, cases[2 + i],
				       value });
}
EXPORT_SYMBOL(kernrig_cases);

static void record_text(u32 site, int operand, unsigned long address, size_t size, bool is_string)
{
	union { char bytes[MAX_TEXT]; u64 words[MAX_TEXT / 8]; } text = {};
	size_t length, part;

	for (length = 0; length < min_t(size_t, size, MAX_TEXT); length++)
		if (copy_from_kernel_nofault(&text.bytes[length], (char *)address + length, 1) ||
		    (is_string && !text.bytes[length]))
			break;
	for (part = 0; !part || part * 16 < length; part++)
		record((struct event){ site, EVENT_TEXT, .detail = 2 * part + operand,
				       text.words[2 * part], text.words[2 * part + 1] });
}

static void record_texts(u32 site, unsigned long a, unsigned long b, size_t size, bool is_string)
{
	record_text(site, 0, a, size, is_string);
	record_text(site, 1, b, size, is_string);
}

static void record_matches(u32 site, unsigned long *strings, size_t count, unsigned long given)
{
	unsigned long string;
	size_t i;

	for (i = 0; i < min_t(size_t, count, 64); i++) {
		if (copy_from_kernel_nofault(&string, &strings[i], sizeof(string)) || !string)
			return;
		record_texts(site, string, given, MAX_TEXT, true);
	}
}

static void record_operands(const struct call *call, enum role role)
{
	const unsigned long *args = call->args;
	u32 site = call->return_address;

	switch (role) {
	case ROLE_COPY_IN:
		return record((struct event){ site, EVENT_USER_READ, .a = args[1], args[2] });
	case ROLE_COPY_OUT:
		return record((struct event){ site, EVENT_USER_WRITE, .a = args[0], args[2] });
	case ROLE_DUP_USER:
		return record((struct event){ site, EVENT_USER_READ, .a = args[0], args[1] });
	case ROLE_GET_USER:
		return record((struct event){ site, EVENT_USER_READ, .a = call->rax, 8 });
	case ROLE_PUT_USER:
		return record((struct event){ site, EVENT_USER_WRITE, .a = args[3], 8 });
	case ROLE_ALLOCATE:
		return record((struct event){ site, EVENT_ALLOCATION });
	case ROLE_COMPARE:
		return record_texts(site, args[0], args[1], MAX_TEXT, true);
	case ROLE_COMPARE_N:
		return record_texts(site, args[0], args[1], args[2], false);
	case ROLE_MATCH:
		return record_matches(site, (unsigned long *)args[0], args[1], args[2]);
	default:
		return;
	}
}

static void check_buffer_read(const struct call *call)
{
	size_t count = call->args[1], available = call->args[4];
	loff_t pos;

	if (!copy_from_kernel_nofault(&pos, (void *)call->args[2], sizeof(pos)) && pos >= 0 &&
	    pos < available)
		check_initialized(call->return_address, (char *)call->args[3] + pos,
				  min_t(size_t, count, available - pos));
}

/* Runs before a call into the kernel. Returns true to leave out a call that only slows a search. */
bool kernrig_learn(const struct call *call, enum role role)
{
	if (kernrig_pattern && role == ROLE_COPY_OUT)
		check_initialized(call->return_address, (void *)call->args[1], call->args[2]);
	if (kernrig_pattern && role == ROLE_READ_BUFFER)
		check_buffer_read(call);
	if (!is_traced())
		return false;
	if (role == ROLE_SLEEP)
		work_done += USUAL_SLEEP_MS * WORK_PER_MS;
	if (role == ROLE_MSLEEP)
		work_done += (u32)call->args[0] * (u64)WORK_PER_MS;
	if (is_wanted(call->return_address))
		record_operands(call, role);
	return role == ROLE_PRINT || role == ROLE_DELAY || role == ROLE_MSLEEP;
}
EXPORT_SYMBOL(kernrig_learn);
