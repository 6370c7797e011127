// SPDX-License-Identifier: MIT
/* The raw system calls of a spec. Each is made exactly once, and never retried. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <time.h>
#include <unistd.h>

#include "agent.h"

#define GUARD_SIZE	4096
#define GUARD_BYTE	0xa5
/* Inaccessible, and as large as any page. */
#define FENCE_SIZE	65536
#define AREA_SIZE	(MAX_BUFFER + FENCE_SIZE)

/*
 * The host numbers descriptors itself, so that it can send a call without
 * waiting for the open before it. A slot holds its descriptor plus one.
 */
static atomic_int slots[NR_SLOTS];
/* By number, the descriptors that a test has open, with a slot or without. */
static atomic_bool opened[1024];
static _Thread_local unsigned char *area;

static atomic_int *slot(const struct request *request)
{
	return &slots[(uint64_t)request->ints[0] % NR_SLOTS];
}

static int descriptor(const struct request *request)
{
	return *slot(request) - 1;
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

/* A zeroed buffer, then guard bytes, then a fence: an overrun is seen, and harms nothing. */
static unsigned char *guarded_buffer(int64_t size)
{
	unsigned char *buffer;

	if (size < 0 || size > MAX_BUFFER) {
		errno = E2BIG;
		die("make a buffer");
	}
	if (!area) {
		area = mmap(NULL, AREA_SIZE + FENCE_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS,
			    -1, 0);
		if (area == MAP_FAILED || mprotect(area, AREA_SIZE, PROT_READ | PROT_WRITE))
			die("map a buffer");
	}
	buffer = area + ((AREA_SIZE - GUARD_SIZE - size) & ~15L);
	memset(buffer, 0, size);
	memset(buffer + size, GUARD_BYTE, area + AREA_SIZE - buffer - size);
	return buffer;
}

/* What is mapped before a snapshot, no test has to map again. */
void prepare_buffer(void)
{
	guarded_buffer(GUARD_SIZE);
}

void release_buffer(void)
{
	if (area)
		munmap(area, AREA_SIZE + FENCE_SIZE);
}

/* How far past its end a buffer was written. */
static int64_t overrun(const unsigned char *end)
{
	const unsigned char *last = area + AREA_SIZE;

	while (last > end && last[-1] == GUARD_BYTE)
		last--;
	return last - end;
}

static void do_nothing(int signal)
{
}

/* Signals this thread every @ms, so that a signal that comes before the call is not the last. */
static timer_t start_interrupting(int64_t ms)
{
	struct timespec period = { ms / 1000, ms % 1000 * 1000000 };
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGALRM };
	timer_t timer;

	/* sigev_notify_thread_id, which glibc does not name. */
	event._sigev_un._tid = gettid();
	if (sigaction(SIGALRM, &(struct sigaction){ .sa_handler = do_nothing }, NULL) ||
	    timer_create(CLOCK_MONOTONIC, &event, &timer) ||
	    timer_settime(timer, 0, &(struct itimerspec){ period, period }, NULL))
		die("time a call");
	return timer;
}

/* A system call that a signal interrupts after @ms, unless that is 0. */
static int64_t call(int64_t ms, long number, long a, long b, long c, long d)
{
	timer_t timer = ms ? start_interrupting(ms) : NULL;
	int64_t result = syscall(number, a, b, c, d);
	int error = errno;

	if (ms)
		timer_delete(timer);
	errno = error;
	return result;
}

int64_t handle_open(const struct request *request, struct reply *reply)
{
	int fd = call(request->ints[2], SYS_openat, AT_FDCWD, (long)request->data,
		      request->ints[1] | O_CLOEXEC, 0644);
	struct stat node;

	if (fd < 0)
		return fd;
	mark(fd, true);
	if (request->ints[0] >= 0)
		*slot(request) = fd + 1;
	if (!fstat(fd, &node) && S_ISCHR(node.st_mode)) {
		reply->extra[0] = major(node.st_rdev);
		reply->extra[1] = minor(node.st_rdev);
	}
	return fd;
}

int64_t handle_read(const struct request *request, struct reply *reply)
{
	const int64_t *ints = request->ints;
	int64_t count = ints[1], result;
	unsigned char *buffer = guarded_buffer(count);

	result = call(ints[4], ints[2] ? SYS_pread64 : SYS_read, descriptor(request),
		      ints[5] ? ints[6] : (long)buffer, count, ints[3]);
	reply->extra[0] = overrun(buffer + count);
	if (result > 0)
		buffer_add(&reply->data, buffer, result < count ? result : count);
	return result;
}

int64_t handle_write(const struct request *request, struct reply *reply)
{
	const int64_t *ints = request->ints;

	return call(ints[3], ints[1] ? SYS_pwrite64 : SYS_write, descriptor(request),
		    ints[4] ? ints[5] : (long)request->data, request->header.size, ints[2]);
}

int64_t handle_lseek(const struct request *request, struct reply *reply)
{
	return lseek(descriptor(request), request->ints[1], request->ints[2]);
}

/* Not through ioctl(), which would cut the result to an int. */
int64_t handle_ioctl(const struct request *request, struct reply *reply)
{
	const int64_t *ints = request->ints;
	int64_t size = ints[3], result;
	unsigned char *buffer;
	int error;

	if (size < 0)
		return call(ints[4], SYS_ioctl, descriptor(request), ints[1], ints[2], 0);

	buffer = guarded_buffer(size);
	memcpy(buffer, request->data, request->header.size < size ? request->header.size : size);
	result = call(ints[4], SYS_ioctl, descriptor(request), ints[1], (long)buffer, 0);
	error = errno;
	reply->extra[0] = overrun(buffer + size);
	buffer_add(&reply->data, buffer, size);
	errno = error;
	return result;
}

int64_t handle_poll(const struct request *request, struct reply *reply)
{
	struct pollfd watched = { descriptor(request), request->ints[1], 0 };
	int result;

	/* poll() would ignore -1, where a closed descriptor gives POLLNVAL. */
	if (watched.fd < 0)
		watched.fd = INT32_MAX;
	result = poll(&watched, 1, request->ints[2]);
	reply->extra[0] = watched.revents;
	return result;
}

int64_t handle_close(const struct request *request, struct reply *reply)
{
	int fd = atomic_exchange(slot(request), 0) - 1;

	mark(fd, false);
	return close(fd);
}
