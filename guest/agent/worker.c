// SPDX-License-Identifier: MIT
/* Workers are the threads and processes that do a test's work. Each has a pair of pipes. */
#include "agent.h"

#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

struct shared *shared;

static void *serve(void *argument);

static int start_thread(struct worker *worker)
{
	pthread_t thread;

	errno = pthread_create(&thread, NULL, serve, worker);
	return errno ? -1 : pthread_detach(thread);
}

static _Noreturn void serve_as_process(struct worker *worker)
{
	prctl(PR_SET_NAME, "kernrig-test");
	serve(worker);
	_exit(0);
}

/* The router must be the worker's parent to see it die, so any other process forks twice. */
static int start_process(struct worker *worker)
{
	bool in_router = getpid() == shared->workers[WORKER_ADMIN].pid;
	pid_t pid = fork();
	int status;

	if (pid < 0)
		return -1;
	if (in_router) {
		if (!pid)
			serve_as_process(worker);
		return 0;
	}
	if (!pid) {
		pid = fork();
		if (!pid)
			serve_as_process(worker);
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

	if (index <= WORKER_TEST || index >= NR_WORKERS) {
		errno = EINVAL;
		return -1;
	}
	return (request->ints[1] ? start_process : start_thread)(&shared->workers[index]);
}

static int64_t handle_pin(const struct request *request, struct reply *reply)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(request->ints[0], &cpus);
	return sched_setaffinity(0, sizeof(cpus), &cpus);
}

/* The barrier spins, because sleeping threads would be woken one after another. */
static int64_t handle_arrive(const struct request *request, struct reply *reply)
{
	if (request->ints[0])
		shared->arrivals++;
	while (shared->arrivals < request->ints[0])
		sched_yield();
	return 0;
}

/* A process closes its descriptors before it replies, because the next step may rely on that. */
static int64_t handle_leave(const struct request *request, struct reply *reply)
{
	struct worker *worker = &shared->workers[request->header.worker];

	if (worker->tid == worker->pid)
		close_descriptors();
	worker->pid = worker->tid = worker->serving = 0;
	return 0;
}

static handler_fn *const handlers[256] = {
	[OP_PUT] = handle_put,
	[OP_GET] = handle_get,
	[OP_SPAWN] = handle_spawn,
	[OP_PIN] = handle_pin,
	[OP_ARRIVE] = handle_arrive,
	[OP_LEAVE] = handle_leave,
	[OP_RUN] = handle_run,
	[OP_SYSCALL] = handle_syscall,
	[OP_LOAD] = handle_load,
	[OP_UNLOAD] = handle_unload,
	[OP_LIST] = handle_list,
	[OP_FETCH] = handle_fetch,
	[OP_REPEAT] = handle_repeat,
	[OP_BATCH] = handle_batch,
};

static void *serve(void *argument)
{
	struct worker *worker = argument;
	struct request request = { .reply_fd = worker->replies[1] };
	struct buffer input = { 0 };

	worker->pid = getpid();
	worker->tid = gettid();
	for (;;) {
		while (!frame_size(&input))
			if (buffer_read(&input, worker->requests[0]) <= 0)
				die("read a request");
		frame_take(&input, &request);
		worker->serving = request.header.id;
		frame_serve(&request, handlers[request.header.op]);
		free(request.data);
		if (request.header.op == OP_LEAVE)
			break;
		worker->serving = 0;
	}
	free(input.bytes);
	release_buffer();
	return NULL;
}

/* Creates all pipes up front, so that a worker forked by another worker inherits its own. */
void workers_create(void)
{
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		      -1, 0);
	if (shared == MAP_FAILED)
		die("map the workers");
	for (int i = 0; i < NR_WORKERS; i++) {
		struct worker *worker = &shared->workers[i];

		if (pipe2(worker->requests, O_CLOEXEC) || pipe2(worker->replies, O_CLOEXEC) ||
		    fcntl(worker->requests[1], F_SETFL, O_NONBLOCK) ||
		    fcntl(worker->replies[0], F_SETFL, O_NONBLOCK))
			die("make a worker's pipes");
	}
	if (start_thread(&shared->workers[WORKER_ADMIN]))
		die("start the admin worker");
}

void worker_start_test(void)
{
	struct worker *worker = &shared->workers[WORKER_TEST];
	pid_t pid;

	if (worker->pid)
		return;
	pid = fork();
	if (pid < 0)
		die("start the test worker");
	if (!pid) {
		prepare_buffer();
		serve_as_process(worker);
	}
	worker->pid = pid;
}
