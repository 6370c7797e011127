/* SPDX-License-Identifier: MIT */
/*
 * The agent's protocol; harness/agent/protocol.ts is the other side.
 *
 * A frame is a header, `nr_ints` signed 64-bit integers and `size` bytes of
 * data, all little-endian. It needs only a reliable byte stream.
 *
 * A request goes to a lane, a thread or process that serves its requests in
 * order and may block in any of them, or to the router, which never blocks.
 * The reply has the request's op and id; its first two integers are a result
 * and an errno. Whatever the kernel logged before a reply is sent before it.
 */
#ifndef PROTOCOL_H
#define PROTOCOL_H

#include <stdint.h>

#define PROTOCOL_VERSION	1
#define FRAME_MAGIC		0x6b
#define MAX_INTS		8
#define MAX_BUFFER		(8 << 20)
#define MAX_DATA		(MAX_BUFFER + 8192)
#define NR_SLOTS		256

#define LANE_ADMIN		0	/* a thread of the agent; outlives OP_RESET */
#define LANE_TEST		1	/* the process that holds a test's descriptors */
#define NR_LANES		16
#define LANE_ROUTER		255

struct header {
	uint8_t magic;
	uint8_t op;
	uint8_t lane;
	uint8_t nr_ints;
	uint32_t id;
	uint32_t size;
};

enum listing {
	LIST_TYPES,	/* a mode holds only the file's type */
	LIST_MODES,
	LIST_WRITTEN,	/* only plain files written since OP_HELLO, and none on another mount */
};

/*
 * The comments give (integers; data) -> (more integers; data). A signal interrupts a
 * call after `wait` ms, unless that is 0. A `raw` call gets `address` as its buffer.
 */
enum op {
	/* For the router. */
	OP_HELLO = 1,	/* (version, time in ns; entropy) -> (log is readable); returns the version */
	OP_IDLE,	/* stops sending the log until the next OP_HELLO */
	OP_SYNC,	/* returns 1 if the log has been sent to its end */
	OP_TASKS,	/* (lane, or -1 for all tasks) -> (; records) */
	OP_RELEASE,	/* arrives at the barrier without waiting */
	OP_RESET,	/* kills the test's processes; replies once all are gone */

	/* For the router or a lane. */
	OP_PUT,		/* (open flags, mode; path NUL content) */
	OP_GET,		/* (; path) -> (; content) */

	/* For a lane. */
	OP_SPAWN,	/* (lane, is a process) */
	OP_PIN,		/* (cpu) */
	OP_ARRIVE,	/* (arrivals to wait for since OP_HELLO); with 0 it only replies */
	OP_LEAVE,
	OP_RUN,		/* (sh -e; line) -> (bytes of stdout, of stderr); returns the wait status */
	OP_OPEN,	/* (slot or -1, flags, wait; path) -> (major, minor of a character device) */
	OP_READ,	/* (slot, count, positional, offset, wait, raw, address) -> (overrun; bytes) */
	OP_WRITE,	/* (slot, positional, offset, wait, raw, address; bytes) */
	OP_LSEEK,	/* (slot, offset, whence) */
	OP_IOCTL,	/* (slot, request, arg, size or -1, wait; bytes) -> (overrun; bytes) */
	OP_POLL,	/* (slot, events, ms or -1) -> (revents) */
	OP_CLOSE,	/* (slot) */
	OP_LOAD,	/* (; name NUL path NUL parameters) -> (; lines of "section address") */
	OP_UNLOAD,	/* (; name) */
	OP_LIST,	/* (enum listing; paths, patterns to skip after "!") -> (; "mode path" NUL...) */
	OP_FIFO,	/* (; path) */
	OP_FETCH,	/* (most bytes; paths); the files come as OP_OUTPUT, see fetch.c */
	OP_REPEAT,	/* (rounds, ms; frames) -> (; a reply's frame); see repeat.c */

	/* From the agent, unasked. */
	OP_LOG = 64,	/* (; /dev/kmsg records, each ending in NUL) */
	OP_OUTPUT,	/* (0 for stdout or 1 for stderr; bytes), with the id of its request */
	OP_DIED,	/* (wait status): the lane's process ended */
};

#endif
