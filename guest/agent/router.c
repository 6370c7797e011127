// SPDX-License-Identifier: MIT
/*
 * Passes frames between the host and the lanes. It never calls into the code
 * under test, so it still answers when every lane is stuck.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent.h"

static int host, kmsg;
static bool streaming;
static struct buffer to_lane[NR_LANES], from_lane[NR_LANES];
/* Only a lane that has been sent a request can have something to say. */
static bool addressed[NR_LANES];
/* The OP_RESET that waits for the last process to go, if its id is not 0. */
static struct request reset;

static bool forward_log(void)
{
	return streaming && kmsg_forward(host);
}

static int64_t handle_hello(const struct request *request, struct reply *reply)
{
	if (request->ints[0] != PROTOCOL_VERSION)
		return PROTOCOL_VERSION;
	if (getpid() == 1)
		refresh_guest(request->ints[1], request->data, request->header.size);
	lane_start_test();
	shared->arrivals = 0;
	clock_gettime(CLOCK_REALTIME_COARSE, &shared->started);
	streaming = true;
	forward_log();
	reply->extra[0] = kmsg >= 0;
	return PROTOCOL_VERSION;
}

static int64_t handle_idle(const struct request *request, struct reply *reply)
{
	forward_log();
	streaming = false;
	return 0;
}

static int64_t handle_sync(const struct request *request, struct reply *reply)
{
	kmsg_end_line();
	return forward_log();
}

static int64_t handle_release(const struct request *request, struct reply *reply)
{
	return ++shared->arrivals;
}

static handler_fn *const handlers[256] = {
	[OP_HELLO] = handle_hello,
	[OP_IDLE] = handle_idle,
	[OP_SYNC] = handle_sync,
	[OP_TASKS] = handle_tasks,
	[OP_RELEASE] = handle_release,
	[OP_PUT] = handle_put,
	[OP_GET] = handle_get,
};

/* Forgets a dead lane, and whatever it had half read or half written. */
static void clear_lane(int index)
{
	struct lane *lane = &shared->lanes[index];
	struct pollfd unread = { lane->requests[0], POLLIN, 0 };

	while (poll(&unread, 1, 0) > 0)
		buffer_read(&to_lane[index], lane->requests[0]);
	while (buffer_read(&from_lane[index], lane->replies[0]) > 0)
		;
	to_lane[index].start = to_lane[index].end;
	from_lane[index].start = from_lane[index].end;
	lane->pid = lane->tid = lane->shell = lane->serving = 0;
}

static void report_death(pid_t pid, int64_t status)
{
	for (int i = 0; i < NR_LANES; i++) {
		if (shared->lanes[i].pid != pid)
			continue;
		forward_log();
		frame_send(host, (struct header){ .op = OP_DIED, .lane = i, .nr_ints = 1 },
			   &status, NULL);
		return;
	}
}

static void reap(void)
{
	int status;
	pid_t pid;

	while ((pid = waitpid(-1, &status, WNOHANG)) > 0)
		if (!reset.header.id)
			report_death(pid, status);
	if (!reset.header.id)
		return;
	/* Again while any is left: a dying process may have forked, or left us its children. */
	if (!pid) {
		kill_descendants();
		return;
	}

	for (int i = LANE_TEST; i < NR_LANES; i++)
		if (shared->lanes[i].tid || i == LANE_TEST)
			clear_lane(i);
	forward_log();
	frame_reply(&reset, 0, 0, &(struct reply){ 0 });
	reset.header.id = 0;
}

static void feed_lane(int index)
{
	struct buffer *queue = &to_lane[index];
	ssize_t size = write(shared->lanes[index].requests[1], queue->bytes + queue->start,
			     buffer_size(queue));

	if (size > 0)
		queue->start += size;
}

static void take_requests(struct buffer *input)
{
	size_t size;

	while ((size = frame_size(input))) {
		uint8_t lane = input->bytes[input->start + offsetof(struct header, lane)];
		struct request request = { .reply_fd = host };

		if (lane < NR_LANES) {
			addressed[lane] = true;
			buffer_add(&to_lane[lane], input->bytes + input->start, size);
			input->start += size;
			feed_lane(lane);
			continue;
		}
		frame_take(input, &request);
		if (request.header.op == OP_RESET) {
			reset = request;
			reap();
		} else {
			frame_serve(&request, handlers[request.header.op]);
		}
		free(request.data);
	}
}

static void take_replies(int index)
{
	struct buffer *input = &from_lane[index];
	struct buffer rest;
	size_t size;

	buffer_read(input, shared->lanes[index].replies[0]);
	for (rest = *input; (size = frame_size(&rest));)
		rest.start += size;
	if (rest.start == input->start)
		return;
	forward_log();
	write_all(host, input->bytes + input->start, rest.start - input->start);
	input->start = rest.start;
}

static int watch_children(void)
{
	sigset_t children;
	int fd;

	sigemptyset(&children);
	sigaddset(&children, SIGCHLD);
	sigprocmask(SIG_BLOCK, &children, NULL);
	fd = signalfd(-1, &children, SFD_CLOEXEC | SFD_NONBLOCK);
	if (fd < 0)
		die("signalfd");
	return fd;
}

/* The host has gone. Init has nowhere to go, and waits to be switched off. */
static _Noreturn void hang_up(void)
{
	while (getpid() == 1)
		pause();
	do {
		kill_descendants();
	} while (wait(NULL) > 0);
	_exit(0);
}

/*
 * Lists the lanes' pipes that are worth a look, and whose each one is. Past nine descriptors
 * poll() allocates, which is dear on a kernel that records the stack of every allocation.
 */
static int watch_lanes(struct pollfd *fds, int *owners)
{
	int count = 0;

	for (int i = 0; i < NR_LANES; i++) {
		struct lane *lane = &shared->lanes[i];

		if (!addressed[i])
			continue;
		owners[count] = i;
		fds[count++] = (struct pollfd){ lane->replies[0], POLLIN, 0 };
		if (!buffer_size(&to_lane[i]))
			continue;
		owners[count] = i;
		fds[count++] = (struct pollfd){ lane->requests[1], POLLOUT, 0 };
	}
	return count;
}

_Noreturn void route(int from_host, int to_host, int64_t first_record)
{
	enum { HOST, CHILDREN, LOG, LANES };
	struct pollfd fds[LANES + 2 * NR_LANES];
	int owners[2 * NR_LANES];
	struct buffer input = { 0 };

	host = to_host;
	kmsg = kmsg_open(first_record);
	fds[HOST] = (struct pollfd){ from_host, POLLIN, 0 };
	fds[CHILDREN] = (struct pollfd){ watch_children(), POLLIN, 0 };
	lanes_create();

	/* Above anything that a test runs. Without the privilege, the agent works all the same. */
	sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &(struct sched_param){ 99 });

	for (;;) {
		int pipes = watch_lanes(fds + LANES, owners);
		struct signalfd_siginfo signal;

		fds[LOG] = (struct pollfd){ streaming ? kmsg : -1, POLLIN, 0 };
		if (TEMP_FAILURE_RETRY(poll(fds, LANES + pipes, -1)) < 0)
			die("poll");

		if (fds[LOG].revents)
			forward_log();
		for (int i = 0; i < pipes; i++) {
			struct pollfd *pipe = &fds[LANES + i];

			if (pipe->revents && pipe->events == POLLIN)
				take_replies(owners[i]);
			else if (pipe->revents)
				feed_lane(owners[i]);
		}
		if (fds[CHILDREN].revents && read(fds[CHILDREN].fd, &signal, sizeof(signal)) > 0)
			reap();
		if (fds[HOST].revents) {
			if (buffer_read(&input, from_host) <= 0)
				hang_up();
			take_requests(&input);
		}
	}
}
