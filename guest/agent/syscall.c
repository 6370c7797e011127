// SPDX-License-Identifier: MIT
/*
 * OP_SYSCALL makes any system call, exactly once and with no retry.
 *
 * The request's integers are those of `struct call`. Its data holds the arguments' bytes, and then
 * any links (see links.c). The reply's data is the content of the ARG_OUT and ARG_INOUT buffers, in
 * the order of the arguments.
 */
#include "agent.h"

#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#define GUARD_SIZE	4096
#define GUARD_BYTE	0xa5
#define WITH_GUARD(size) (((size) + GUARD_SIZE + 15) & ~15UL)
/* The fence is inaccessible memory after the buffers. It is as large as the largest page. */
#define FENCE_SIZE	65536
#define AREA_SIZE	(MAX_BUFFER + FENCE_SIZE)

#if defined(__x86_64__)
#define THIS_ARCH	0
#elif defined(__aarch64__)
#define THIS_ARCH	1
#endif

struct call {
	/* The number of the system call on x86_64 and on arm64. */
	int64_t numbers[2];
	/* A signal interrupts the call after this long, unless it is 0. */
	int64_t wait_ms;
	/* The slot for the descriptor that the call returns, or one of the values below. */
	int64_t result_slot;
	struct arg {
		int64_t type, value, length;
	} args[MAX_ARGS];
};

/* KEEP_RESULT is added to a slot. The slot gets what the call returns, which may be a descriptor. */
enum { NO_SLOT = -1, RETURNS_NO_FD = -2, KEEP_RESULT = NR_SLOTS };

/*
 * The reply's extra integers. DETAIL is the revents of an ARG_POLLFD, or (major << 32 | minor) of a
 * character device that was opened. The kernel wrote OVERRUN bytes past the end of a buffer of
 * OVERRUN_OF bytes.
 */
enum { DETAIL, OVERRUN, OVERRUN_OF };

/* The memory that the arguments of one call point into. */
struct arg_memory {
	char *input;
	/* Guarded buffers are allocated downwards from the fence. This many bytes are taken. */
	size_t used;
	struct pollfd pollfd;
	struct timespec timespec;
};

/*
 * The host refers to a descriptor by a slot that it chooses, so it can send a call without waiting
 * for the open before it. A slot holds the descriptor plus one, or 0.
 */
static atomic_int slots[NR_SLOTS];
/* Indexed by descriptor: whether the test has it open, in a slot or not. */
static atomic_bool opened[1024];
static _Thread_local unsigned char *area;

static atomic_int *slot(uint64_t index)
{
	return &slots[index % NR_SLOTS];
}

/* An empty slot stands for an invalid descriptor. That is not -1, which poll() would ignore. */
static int fd_of(int slot_value)
{
	return slot_value ? slot_value - 1 : INT32_MAX;
}

void close_descriptors(void)
{
	for (size_t fd = 0; fd < ARRAY_SIZE(opened); fd++)
		if (opened[fd])
			close(fd);
}

static void mark(int fd, bool is_open)
{
	if ((size_t)fd < ARRAY_SIZE(opened))
		opened[fd] = is_open;
}

/* Allocates a zeroed buffer followed by guard bytes, so that an overrun is harmless and visible. */
static unsigned char *guarded_buffer(struct arg_memory *memory, uint64_t size)
{
	size_t total = WITH_GUARD(size);
	unsigned char *buffer;

	if (size > MAX_BUFFER || memory->used + total > AREA_SIZE) {
		errno = E2BIG;
		die("make a buffer");
	}
	if (!area) {
		area = mmap(NULL, AREA_SIZE + FENCE_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS,
			    -1, 0);
		if (area == MAP_FAILED || mprotect(area, AREA_SIZE, PROT_READ | PROT_WRITE))
			die("map a buffer");
	}
	memory->used += total;
	buffer = area + AREA_SIZE - memory->used;
	memset(buffer, 0, size);
	memset(buffer + size, GUARD_BYTE, total - size);
	return buffer;
}

/* Maps the area before the snapshot is taken, so that no test has to map it again. */
void prepare_buffer(void)
{
	guarded_buffer(&(struct arg_memory){ 0 }, GUARD_SIZE);
}

void release_buffer(void)
{
	if (area)
		munmap(area, AREA_SIZE + FENCE_SIZE);
}

/* Returns how many bytes past the end of a guarded buffer the kernel wrote. */
static int64_t overrun(const unsigned char *buffer, size_t size)
{
	const unsigned char *end = buffer + size, *last = buffer + WITH_GUARD(size);

	/* Comparing the guard with itself, shifted by one, is much faster than the loop. */
	if (*end == GUARD_BYTE && !memcmp(end, end + 1, last - end - 1))
		return 0;
	while (last > end && last[-1] == GUARD_BYTE)
		last--;
	return last - end;
}

static struct timespec timespec_of(int64_t ms)
{
	return (struct timespec){ ms / 1000, ms % 1000 * 1000000 };
}

static void do_nothing(int signal)
{
}

/* Signals this thread every @ms. A single signal might arrive before the call has started. */
void interrupt_after(timer_t timer, int64_t ms)
{
	struct timespec period = timespec_of(ms);

	if (timer_settime(timer, 0, &(struct itimerspec){ period, period }, NULL))
		die("time a call");
}

timer_t start_interrupting(int64_t ms)
{
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGALRM };
	timer_t timer;

	/* This is sigev_notify_thread_id, which glibc does not define. */
	event._sigev_un._tid = gettid();
	if (sigaction(SIGALRM, &(struct sigaction){ .sa_handler = do_nothing }, NULL) ||
	    timer_create(CLOCK_MONOTONIC, &event, &timer))
		die("time a call");
	interrupt_after(timer, ms);
	return timer;
}

static char *take_input(struct arg_memory *memory, size_t length)
{
	char *bytes = memory->input;

	memory->input += length + 1;
	return bytes;
}

/* Returns the value that the kernel gets for an argument. */
static long prepare_arg(const struct arg *arg, struct arg_memory *memory)
{
	int fd;

	switch (arg->type) {
	case ARG_FD:
		return fd_of(*slot(arg->value));
	case ARG_CLOSED_FD:
		fd = fd_of(atomic_exchange(slot(arg->value), 0));
		mark(fd, false);
		return fd;
	case ARG_IN:
		return (long)take_input(memory, arg->length);
	case ARG_OUT:
		return (long)guarded_buffer(memory, arg->value);
	case ARG_INOUT:
		return (long)memcpy(guarded_buffer(memory, arg->value),
				    take_input(memory, arg->length), MIN(arg->length, arg->value));
	case ARG_POLLFD:
		memory->pollfd = (struct pollfd){ fd_of(*slot(arg->value)), arg->length, 0 };
		return (long)&memory->pollfd;
	case ARG_TIMESPEC:
		memory->timespec = timespec_of(arg->value);
		return (long)&memory->timespec;
	default:
		return arg->value;
	}
}

static void return_buffer(const struct arg *arg, const unsigned char *buffer, int64_t result,
			  struct reply *reply)
{
	int64_t size = arg->value, past = overrun(buffer, size);

	if (past > reply->extra[OVERRUN]) {
		reply->extra[OVERRUN] = past;
		reply->extra[OVERRUN_OF] = size;
	}
	buffer_add(&reply->data, buffer, arg->type == ARG_OUT ? MIN(MAX(result, 0), size) : size);
}

static void keep_descriptor(int fd, int64_t index, struct reply *reply)
{
	struct stat node;

	mark(fd, true);
	if (index != NO_SLOT)
		*slot(index) = fd + 1;
	if (!fstat(fd, &node) && S_ISCHR(node.st_mode))
		reply->extra[DETAIL] = (int64_t)major(node.st_rdev) << 32 | minor(node.st_rdev);
}

/* The kernel gives out the lowest free descriptor. */
static int next_descriptor(void)
{
	int fd = dup(shared->workers[WORKER_ADMIN].requests[0]);

	return close_and_return(fd, fd);
}

static void keep_any_result(int64_t index, int64_t result, int next_fd, struct reply *reply)
{
	keep_result(index, result, &reply->data);
	if (result == next_fd && fcntl(next_fd, F_GETFD) >= 0)
		keep_descriptor(next_fd, index, reply);
}

int64_t handle_syscall(const struct request *request, struct reply *reply)
{
	const struct call *call = (const struct call *)request->ints;
	struct arg_memory memory = { .input = request->data };
	int64_t number = call->numbers[THIS_ARCH];
	int next_fd = call->result_slot >= KEEP_RESULT ? next_descriptor() : -1;
	long values[MAX_ARGS], result;
	timer_t timer;
	int error;

	/* The integers that a request leaves out are 0, which makes an ARG_INT of 0. */
	for (int i = 0; i < MAX_ARGS; i++)
		values[i] = prepare_arg(&call->args[i], &memory);
	apply_links(memory.input, request->data + request->header.size, values);

	timer = call->wait_ms ? start_interrupting(call->wait_ms) : NULL;
	result = number < 0 ? compound_call(number, values) :
			      syscall(number, values[0], values[1], values[2], values[3], values[4],
				      values[5]);
	error = errno;
	if (call->wait_ms)
		timer_delete(timer);

	reply->extra[DETAIL] = memory.pollfd.revents;
	for (int i = 0; i < MAX_ARGS; i++)
		if (call->args[i].type == ARG_OUT || call->args[i].type == ARG_INOUT)
			return_buffer(&call->args[i], (unsigned char *)values[i], result, reply);
	if (call->result_slot >= KEEP_RESULT)
		keep_any_result(call->result_slot - KEEP_RESULT, result, next_fd, reply);
	else if (result >= 0 && call->result_slot != RETURNS_NO_FD)
		keep_descriptor(result, call->result_slot, reply);
	errno = error;
	return result;
}
