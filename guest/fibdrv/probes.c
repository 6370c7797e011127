// SPDX-License-Identifier: MIT
/* Calls that must fail cleanly. Each prints its result, and the suite checks it. */
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fib.h"

#define UNTOUCHED	0xa5
#define GUARD		64

static void report(const char *what, long ret)
{
	printf("%s: %s\n", what, ret < 0 ? strerrorname_np(errno) : "ok");
}

/* Returns an inaccessible address that has @before accessible bytes below it. */
static char *bad_address(size_t before)
{
	size_t page = getpagesize(), good = (before / page + 1) * page;
	char *map = mmap(NULL, good + page, PROT_READ | PROT_WRITE,
			 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (map == MAP_FAILED || mprotect(map + good, page, PROT_NONE))
		err(1, "cannot map a guard page");
	return map + good;
}

/* Reads into an oversized buffer, and reports whether more bytes changed than were returned. */
static void read_guarded(struct client *client, const char *what, uint64_t k, size_t count)
{
	size_t room = FIB_READ_SIZE(k) + GUARD;
	unsigned char *buffer = memset(allocate(room), UNTOUCHED, room);
	ssize_t ret = pread(client->fd, buffer, count, k);

	report(what, ret);
	for (size_t i = is_big(client) && ret > 0 ? ret : 0; i < room; i++)
		if (buffer[i] != UNTOUCHED)
			errx(1, "F(%" PRIu64 "), count %zu: returned %zd but changed byte %zu",
			     k, count, ret, i);
	if (is_big(client) && ret > (ssize_t)count)
		errx(1, "F(%" PRIu64 "), count %zu: returned %zd", k, count, ret);
	free(buffer);
}

void probe_buffers(struct client *client, uint64_t k)
{
	size_t count = read_count(client, k);
	char *bad = bad_address(count);
	ssize_t size = pread(client->fd, bad - count, count, k);

	if (size < 0)
		err(1, "cannot read F(%" PRIu64 ")", k);
	if (!is_big(client))
		size = 8;
	read_guarded(client, "exact count", k, size);
	read_guarded(client, "one byte more", k, size + 1);
	read_guarded(client, "one byte less", k, size - 1);
	read_guarded(client, "no bytes", k, 0);
	report("bad pointer", pread(client->fd, bad, size, k));
	report("bad last byte", pread(client->fd, bad - size + 1, size, k));
}

void probe_ioctls(struct client *client, const char *word)
{
	size_t n = parse_number(word), size = FIB_DECIMAL_SIZE(n);
	uint64_t *a = memset(allocate(n * sizeof(*a)), 0xff, n * sizeof(*a));
	void *out = allocate(size), *bad = bad_address(0);
	int fd = client->fd;
	long digits;

	report("get to a bad pointer", ioctl(fd, FIB_IOC_GET, bad));
	report("set from a bad pointer", ioctl(fd, FIB_IOC_SET, bad));

	report("multiply", multiply(fd, a, n, a, n, out));
	report("bad request", ioctl(fd, FIB_IOC_MULTIPLY, bad));
	report("bad first operand", multiply(fd, bad, n, a, n, out));
	report("bad second operand", multiply(fd, a, n, bad, n, out));
	report("bad product", multiply(fd, a, n, a, n, bad));
	report("no limbs", multiply(fd, a, n, a, 0, out));
	report("too many limbs", multiply(fd, a, FIB_MAX_LIMBS + 1, a, n, out));
	report("lengths that wrap", multiply(fd, a, n, a, -n, out));

	digits = to_decimal(fd, a, n, out, size);
	report("decimal", digits);
	report("bad request", ioctl(fd, FIB_IOC_DECIMAL, bad));
	report("bad operand", to_decimal(fd, bad, n, out, size));
	report("bad digits", to_decimal(fd, a, n, bad, size));
	report("exact room", to_decimal(fd, a, n, out, digits));
	report("one byte less", to_decimal(fd, a, n, out, digits - 1));
	free(out);
	free(a);
}

/* Makes this thread's nth fault-injection point fail. 0 cancels the failure. */
static void fail_nth(int control, long n)
{
	char text[24];

	/* The pending failure may hit the very write that cancels it, which also uses it up. */
	if (pwrite(control, text, sprintf(text, "%ld", n), 0) < 0 && (n || errno != EFAULT))
		err(1, "cannot write fail-nth");
}

/* This read is itself an injection point, so an error also means that the failure was pending. */
static bool failure_unused(int control)
{
	char text[24] = "";

	return pread(control, text, sizeof(text) - 1, 0) < 0 || atol(text);
}

/* Fails each injection point of a read in turn, and prints how many failures gave ENOMEM. */
void probe_faults(struct client *client, uint64_t k)
{
	size_t count = read_count(client, k);
	char *truth = allocate(count), *buffer = allocate(count);
	ssize_t size = pread(client->fd, truth, count, k);
	int control = open("/proc/thread-self/fail-nth", O_RDWR);
	bool past_last = false;
	long no_memory = 0;

	if (size < 0 || control < 0 || !is_big(client))
		errx(1, "faults needs fail-nth, and a big number that it can read");
	for (long n = 1; !past_last; n++) {
		ssize_t ret;
		int error;

		memset(buffer, 0, count);
		fail_nth(control, n);
		ret = pread(client->fd, buffer, count, k);
		error = errno;
		past_last = failure_unused(control);

		/* An allocator may recover from a failure. The value must then be right. */
		if (ret < 0 && error == ENOMEM)
			no_memory++;
		else if (ret < 0 && error != EFAULT)
			errx(1, "failure %ld gave %s", n, strerrorname_np(error));
		else if (ret >= 0 && (ret != size || memcmp(buffer, truth, size)))
			errx(1, "failure %ld gave no error, and a wrong F(%" PRIu64 ")", n, k);
	}
	fail_nth(control, 0);
	printf("%ld\n", no_memory);
	close(control);
	free(buffer);
	free(truth);
}
