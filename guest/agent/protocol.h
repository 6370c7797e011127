/* SPDX-License-Identifier: MIT */
/*
 * The agent's protocol. The host's side is harness/agent/protocol.ts.
 *
 * A frame is a header, `nr_ints` signed 64-bit integers and `size` bytes of data, all
 * little-endian. Any reliable byte stream can carry frames.
 *
 * A request goes to the router, which never blocks, or to a worker: a thread or process that serves
 * its requests in order and may block in any of them. The reply has the request's op and id. Its
 * first two integers are the result and an errno. Kernel log records that precede a reply are sent
 * before it.
 */
#ifndef PROTOCOL_H
#define PROTOCOL_H

#include <stdint.h>

#define PROTOCOL_VERSION	4
#define FRAME_MAGIC		0x6b
#define MAX_ARGS		6
#define MAX_INTS		(4 + 3 * MAX_ARGS)
#define NR_EXTRA		3
#define MAX_BUFFER		(8 << 20)
#define MAX_DATA		(MAX_BUFFER + 8192)
#define NR_SLOTS		257	/* the last is not a test's */

#define WORKER_ADMIN		0	/* a thread of the agent; survives OP_RESET */
#define WORKER_TEST		1	/* the process that holds a test's descriptors */
#define NR_WORKERS		16
#define WORKER_ROUTER		255

struct header {
	uint8_t magic;
	uint8_t op;
	uint8_t worker;
	uint8_t nr_ints;
	uint32_t id;
	uint32_t size;
};

enum listing {
	LIST_TYPES,	/* a mode holds only the file's type */
	LIST_MODES,
	LIST_WRITTEN,	/* only regular files on the same mount, written since OP_HELLO */
};

/*
 * An argument of OP_SYSCALL is three integers: its type and up to two operands. An argument with a
 * `length` takes that many bytes, and the NUL after them, from the request's data.
 */
enum arg_type {
	ARG_INT,	/* (value) */
	ARG_FD,		/* (slot) */
	ARG_CLOSED_FD,	/* (slot); the slot is emptied */
	ARG_IN,		/* (unused, length): bytes that the kernel only reads */
	ARG_OUT,	/* (size): a guarded buffer; the result says how much of it is sent back */
	ARG_INOUT,	/* (size, length): a guarded, zero-padded buffer, sent back whole */
	ARG_POLLFD,	/* (slot, events): one struct pollfd */
	ARG_TIMESPEC,	/* (ms) */
};

/* OP_SYSCALL takes these in place of the number of a system call. See compound.c. */
enum compound {
	CALL_TOUCH = -1,	/* (to, from, size); a fault gives EFAULT */
	CALL_FORK = -2,		/* the child exits at once */
	CALL_CONNECT = -3,	/* (type of socket, port on the loopback); returns a descriptor */
	CALL_NETLINK = -4,	/* (protocol, family or "", message, size, replies, size) */
};

/* Each comment has the form: (request's integers; data) -> (reply's extra integers; data). */
enum op {
	/* For the router. */
	OP_HELLO = 1,	/* (version, time in ns; entropy) -> (log is readable); returns version */
	OP_IDLE,	/* stops sending the log until the next OP_HELLO */
	OP_SYNC,	/* returns 1 if the log has been sent in full */
	OP_TASKS,	/* (worker, or -1 for all tasks) -> (; records) */
	OP_RELEASE,	/* arrives at the barrier without waiting */
	OP_RESET,	/* kills the test's processes; replies once all are gone */

	/* For the router or a worker. */
	OP_PUT,		/* (open flags, mode; path NUL content); also a folder or link, by mode */
	OP_GET,		/* (; path) -> (; content) */

	/* For a worker. */
	OP_SPAWN,	/* (worker, is a process) */
	OP_PIN,		/* (cpu) */
	OP_ARRIVE,	/* (arrivals to wait for since OP_HELLO); 0 replies at once */
	OP_LEAVE,
	OP_RUN,		/* see command.c */
	OP_SYSCALL,	/* see syscall.c */
	OP_LOAD,	/* (; name NUL path NUL parameters) -> (; lines of "section address") */
	OP_UNLOAD,	/* (; name) */
	OP_LIST,	/* (enum listing; paths, "!pattern" to skip) -> (; "mode path" NUL...) */
	OP_FETCH,	/* (byte limit; paths); the files are sent as OP_OUTPUT, see fetch.c */
	OP_REPEAT,	/* (rounds, ms; frames) -> (; a reply's frame); see repeat.c */
	OP_BATCH,	/* (ms a call may block, wants data; frames) -> (; frames of replies) */

	/* Sent by the agent without a request. */
	OP_LOG = 64,	/* (; /dev/kmsg records, each ending in NUL) */
	OP_OUTPUT,	/* (0 for stdout or 1 for stderr; bytes), with the id of its request */
	OP_DIED,	/* (wait status): the worker's process ended */
};

#endif
