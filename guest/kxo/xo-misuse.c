// SPDX-License-Identifier: MIT
/*
 * xo-misuse: makes the calls that a suite's steps cannot. It prints to stderr how kxo answered a
 * bad pointer and a signal. It copies the whole match to stdout, so that the suite can check that
 * no failed call lost a byte.
 */
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

#include "../../kmod/kxo/protocol.h"

static void report(const char *call, ssize_t result)
{
	if (result < 0)
		fprintf(stderr, "%s: %s\n", call, strerrorname_np(errno));
	else
		fprintf(stderr, "%s: %zd\n", call, result);
}

static void copy_out(const char *data, ssize_t size)
{
	if (size > 0 && write(STDOUT_FILENO, data, size) != size)
		err(1, "cannot write");
}

static void bad_pointers(int device)
{
	struct pollfd over = { .fd = device };
	size_t page = getpagesize();
	char *memory, *edge;
	ssize_t got;

	memory = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED || mprotect(memory + page, page, PROT_NONE))
		err(1, "cannot map a buffer");
	edge = memory + page;
	if (poll(&over, 1, -1) < 0)
		err(1, "poll");

	report("no room", read(device, edge, KXO_FRAME_SIZE));
	report("room for half a frame", read(device, edge - 33, KXO_FRAME_SIZE));
	got = read(device, edge - 99, 2 * KXO_FRAME_SIZE);
	report("room for a frame and a half", got);
	copy_out(edge - 99, got);
	report("no room for the stamp", ioctl(device, KXO_IOC_STAMP, edge));

	while ((got = read(device, memory, page)) > 0)
		copy_out(memory, got);
	report("end", got);
}

static void ignore(int signal)
{
	(void)signal;
}

/* The alarm repeats, so one is sure to come while the read is blocked. */
static void signalled(int device)
{
	struct itimerval often = { { 0, 20000 }, { 0, 20000 } }, never = { 0 };
	struct sigaction action = { .sa_handler = ignore };
	char frame[KXO_FRAME_SIZE];
	ssize_t got;

	if (sigaction(SIGALRM, &action, NULL) || setitimer(ITIMER_REAL, &often, NULL))
		err(1, "cannot set an alarm");
	got = read(device, frame, sizeof(frame));
	setitimer(ITIMER_REAL, &never, NULL);
	report("read", got);
}

int main(int argc, char **argv)
{
	int device;

	if (argc != 2 || (strcmp(argv[1], "pointers") && strcmp(argv[1], "signal")))
		errx(2, "usage: xo-misuse pointers|signal");
	device = open("/dev/kxo", O_RDONLY);
	if (device < 0)
		err(1, "cannot open /dev/kxo");

	if (!strcmp(argv[1], "pointers"))
		bad_pointers(device);
	else
		signalled(device);
	return 0;
}
