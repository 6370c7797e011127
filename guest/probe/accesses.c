// SPDX-License-Identifier: GPL-2.0
/*
 * The hooks of a module that was built with -fsanitize=thread. Each is a point at which the
 * schedule may switch. That build cannot have KASAN's checks as well, so the hooks make them.
 */
#include <linux/kasan.h>
#include <linux/kasan-checks.h>
#include <linux/mm.h>
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>

#include "probe.h"

/* The size of what a kernel function touches through a pointer is not known. */
#define WORD		sizeof(long)
#define MAX_OBJECT	PAGE_SIZE

static __always_inline void check(const void *address, size_t size, bool write)
{
#ifdef CONFIG_KASAN_GENERIC
	if (write)
		__kasan_check_write(address, size);
	else
		__kasan_check_read(address, size);
#endif
}

/* Returns 0 for what no other task can touch. */
static unsigned long shared(unsigned long address)
{
	return address < TASK_SIZE_MAX || IS_ERR_VALUE(address) ||
	       object_is_on_stack((void *)address) ? 0 : address;
}

void kernrig_access(void *address, size_t size, bool write, enum role role)
{
	if (scheduling && shared((unsigned long)address))
		reach_point(&(struct event){ _RET_IP_, write ? EVENT_WRITE : EVENT_READ,
					     .detail = role, (unsigned long)address, size });
	check(address, size, write);
}
EXPORT_SYMBOL(kernrig_access);

struct span {
	unsigned long address, size;
};

/* KASAN's shadow shows where an object ends, without touching an object that may be gone. */
static struct span object_at(unsigned long address)
{
	struct span object = { address, MAX_OBJECT };
#ifdef CONFIG_KASAN_GENERIC
	s8 shadow;

	for (object.size = WORD; shared(address) && object.size < MAX_OBJECT; object.size += WORD)
		if (copy_from_kernel_nofault(&shadow,
					     kasan_mem_to_shadow((void *)address + object.size), 1) ||
		    shadow < 0)
			break;
#endif
	return object;
}

/* The memory that a call writes, or may write. */
static struct span written_by(const unsigned long *args, enum role role)
{
	switch (role) {
	case ROLE_COPY_IN:
	case ROLE_MOVE:
	case ROLE_SET:
		return (struct span){ args[0], args[2] };
	case ROLE_WRITE_BUFFER:
		return (struct span){ args[0], args[1] };
	case ROLE_FREE:
		return object_at(args[0]);
	case ROLE_CACHE_FREE:
		return object_at(args[1]);
	case ROLE_QUEUE:
	case ROLE_QUEUE_DELAYED:
		return (struct span){ args[2], WORD };
	case ROLE_READ_BUFFER:
		return (struct span){ args[2], sizeof(loff_t) };
	case ROLE_COMPARE:
	case ROLE_COMPARE_N:
	case ROLE_GET_USER:
	case ROLE_PUT_USER:
	case ROLE_DELAY:
	case ROLE_MSLEEP:
	case ROLE_PRINT:
	case ROLE_ALLOCATE:
		return (struct span){};
	default:
		return (struct span){ args[0], WORD };
	}
}

static struct span read_by(const unsigned long *args, enum role role)
{
	switch (role) {
	case ROLE_COPY_OUT:
	case ROLE_MOVE:
		return (struct span){ args[1], args[2] };
	case ROLE_READ_BUFFER:
		return (struct span){ args[3], args[4] };
	case ROLE_COMPARE:
	case ROLE_COMPARE_N:
		return (struct span){ args[0], WORD };
	default:
		return (struct span){};
	}
}

/* Runs before each call into the kernel. It never leaves the call out. */
bool kernrig_call(const struct call *call, enum role role)
{
	if (scheduling) {
		struct span written = written_by(call->args, role), read = read_by(call->args, role);
		struct event event = { call->return_address, EVENT_WRITE, .detail = role,
				       shared(written.address), written.size };

		if (reach_point(&event) && shared(read.address))
			record((struct event){ event.site, EVENT_ALSO_READ, event.actor, role,
					       read.address, read.size });
	}
	if (role == ROLE_ARM || role == ROLE_RAISE)
		note_arming();
	return false;
}
EXPORT_SYMBOL(kernrig_call);

void *kernrig_memmove(void *to, const void *from, size_t size)
{
	check(from, size, false);
	check(to, size, true);
	return memmove(to, from, size);
}
EXPORT_SYMBOL(kernrig_memmove);

void *kernrig_memset(void *to, int byte, size_t size)
{
	check(to, size, true);
	return memset(to, byte, size);
}
EXPORT_SYMBOL(kernrig_memset);
