// SPDX-License-Identifier: MIT
/* Lanes: the threads and processes that do a test's work, each behind a pair of pipes. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent.h"

struct shared *shared;

static void *serve(void *argument);

static int start_thread(struct lane *lane)
{
	pthread_t thread;

	errno = pthread_create(&thread, NULL, serve, lane);
	return errno ? -1 : pthread_detach(thread);
}

static _Noreturn void become(struct lane *lane)
{
	prctl(PR_SET_NAME, "kernrig-test");
	serve(lane);
	_exit(0);
}

/* Forks twice, so that the router is the parent and learns of its death. */
static int start_process(struct lane *lane)
{
	pid_t pid = fork();
	int status;

	if (pid < 0)
		return -1;
	if (!pid) {
		pid = fork();
		if (!pid)
			become(lane);
		_exit(pid < 0 ? errno : 0);
	}
	if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
		return -1;
	errno = WEXITSTATUS(status);
	return status ? -1 : 0;
}

static int64_t handle_spawn(const struct request *request, struct reply *reply)
{
	int64_t index = request->ints[0];

	if (index <= LANE_TEST || index >= NR_LANES) {
		errno = EINVAL;
		return -1;
	}
	return (request->ints[1] ? start_process : start_thread)(&shared->lanes[index]);
}

static int64_t handle_pin(const struct request *request, struct reply *reply)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(request->ints[0], &cpus);
	return sched_setaffinity(0, sizeof(cpus), &cpus);
}

/* Spins, since sleepers would be woken one after another. */
static int64_t handle_arrive(const struct request *request, struct reply *reply)
{
	if (request->ints[0])
		shared->arrivals++;
	while (shared->arrivals < request->ints[0])
		sched_yield();
	return 0;
}

/* A process closes its descriptors before it replies: the next step may count on that. */
static int64_t handle_leave(const struct request *request, struct reply *reply)
{
	struct lane *lane = &shared->lanes[request->header.lane];

	if (lane->tid == lane->pid)
		close_descriptors();
	lane->pid = lane->tid = lane->serving = 0;
	return 0;
}

handler_fn *const lane_handlers[256] = {
	[OP_PUT] = handle_put,
	[OP_GET] = handle_get,
	[OP_SPAWN] = handle_spawn,
	[OP_PIN] = handle_pin,
	[OP_ARRIVE] = handle_arrive,
	[OP_LEAVE] = handle_leave,
	[OP_RUN] = handle_run,
	[OP_OPEN] = handle_open,
	[OP_READ] = handle_read,
	[OP_WRITE] = handle_write,
	[OP_LSEEK] = handle_lseek,
	[OP_IOCTL] = handle_ioctl,
	[OP_POLL] = handle_poll,
	[OP_CLOSE] = handle_close,
	[OP_LOAD] = handle_load,
	[OP_UNLOAD] = handle_unload,
	[OP_LIST] = handle_list,
	[OP_FIFO] = handle_fifo,
	[OP_FETCH] = handle_fetch,
	[OP_REPEAT] = handle_repeat,
};

static void *serve(void *argument)
{
	struct lane *lane = argument;
	struct request request = { .reply_fd = lane->replies[1] };
	struct buffer input = { 0 };

	lane->pid = getpid();
	lane->tid = gettid();
	for (;;) {
		while (!frame_size(&input))
			if (buffer_read(&input, lane->requests[0]) <= 0)
				die("read a request");
		frame_take(&input, &request);
		lane->serving = request.header.id;
		frame_serve(&request, lane_handlers[request.header.op]);
		free(request.data);
		if (request.header.op == OP_LEAVE)
			break;
		lane->serving = 0;
	}
	free(input.bytes);
	release_buffer();
	return NULL;
}

/* All pipes are made now, so that a lane forked by another lane has its own already. */
void lanes_create(void)
{
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		      -1, 0);
	if (shared == MAP_FAILED)
		die("map the lanes");
	for (int i = 0; i < NR_LANES; i++) {
		struct lane *lane = &shared->lanes[i];

		if (pipe2(lane->requests, O_CLOEXEC) || pipe2(lane->replies, O_CLOEXEC) ||
		    fcntl(lane->requests[1], F_SETFL, O_NONBLOCK) ||
		    fcntl(lane->replies[0], F_SETFL, O_NONBLOCK))
			die("make a lane's pipes");
	}
	if (start_thread(&shared->lanes[LANE_ADMIN]))
		die("start the admin lane");
}

void lane_start_test(void)
{
	struct lane *lane = &shared->lanes[LANE_TEST];
	pid_t pid;

	if (lane->pid)
		return;
	pid = fork();
	if (pid < 0)
		die("start the test lane");
	if (!pid) {
		prepare_buffer();
		become(lane);
	}
	lane->pid = pid;
}
