// SPDX-License-Identifier: MIT
/*
 * The router passes frames between the host and the workers. It never calls into the code under
 * test, so it still answers when every worker is stuck.
 */
#include "agent.h"

#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

static int host, kmsg;
static bool streaming;
static struct buffer to_worker[NR_WORKERS], from_worker[NR_WORKERS];
/* Whether each worker has been sent a request. The others have no replies to poll for. */
static bool addressed[NR_WORKERS];
/* The pending OP_RESET, which waits for the last process to exit. Its id is 0 if there is none. */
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
	worker_start_test();
	shared->arrivals = 0;
	clock_gettime(CLOCK_REALTIME_COARSE, &shared->started);
	streaming = true;
	forward_log();
	reply->extra[0] = kmsg >= 0;
	return PROTOCOL_VERSION;
}

static int64_t handle_idle(const struct request *request, struct reply *reply)
{
	if (getpid() == 1)
		note_spared_tasks(false);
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

/* Resets a dead worker, and discards its partly read requests and partly written replies. */
static void clear_worker(int index)
{
	struct worker *worker = &shared->workers[index];
	struct pollfd unread = { worker->requests[0], POLLIN, 0 };

	while (poll(&unread, 1, 0) > 0)
		buffer_read(&to_worker[index], worker->requests[0]);
	while (buffer_read(&from_worker[index], worker->replies[0]) > 0)
		;
	to_worker[index].start = to_worker[index].end;
	from_worker[index].start = from_worker[index].end;
	worker->pid = worker->tid = worker->shell = worker->serving = 0;
}

static void report_death(pid_t pid, int64_t status)
{
	for (int i = 0; i < NR_WORKERS; i++) {
		if (shared->workers[i].pid != pid)
			continue;
		forward_log();
		frame_send(host, (struct header){ .op = OP_DIED, .worker = i, .nr_ints = 1 },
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
	/* Kill again while any child is left: a dying process may have forked or left orphans. */
	if (!pid) {
		kill_descendants();
		return;
	}

	for (int i = WORKER_TEST; i < NR_WORKERS; i++)
		if (shared->workers[i].tid || i == WORKER_TEST)
			clear_worker(i);
	forward_log();
	frame_reply(&reset, 0, 0, &(struct reply){ 0 });
	reset.header.id = 0;
}

static void feed_worker(int index)
{
	struct buffer *queue = &to_worker[index];
	ssize_t size = write(shared->workers[index].requests[1], queue->bytes + queue->start,
			     buffer_size(queue));

	if (size > 0)
		queue->start += size;
}

static void take_requests(struct buffer *input)
{
	size_t size;

	while ((size = frame_size(input))) {
		uint8_t worker = input->bytes[input->start + offsetof(struct header, worker)];
		struct request request = { .reply_fd = host };

		if (worker < NR_WORKERS) {
			addressed[worker] = true;
			buffer_add(&to_worker[worker], input->bytes + input->start, size);
			input->start += size;
			feed_worker(worker);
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
	struct buffer *input = &from_worker[index];
	struct buffer rest;
	size_t size;

	buffer_read(input, shared->workers[index].replies[0]);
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

/* Handles the loss of the host. Init cannot exit, so it waits for the power-off. */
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
 * Lists the pipes to poll, and the worker that owns each. The list is kept short: above nine
 * descriptors poll() allocates, which is slow on a kernel that records every allocation's stack.
 */
static int watch_workers(struct pollfd *fds, int *owners)
{
	int count = 0;

	for (int i = 0; i < NR_WORKERS; i++) {
		struct worker *worker = &shared->workers[i];

		if (!addressed[i])
			continue;
		owners[count] = i;
		fds[count++] = (struct pollfd){ worker->replies[0], POLLIN, 0 };
		if (!buffer_size(&to_worker[i]))
			continue;
		owners[count] = i;
		fds[count++] = (struct pollfd){ worker->requests[1], POLLOUT, 0 };
	}
	return count;
}

_Noreturn void route(int from_host, int to_host, int64_t first_record)
{
	enum { HOST, CHILDREN, LOG, WORKERS };
	struct pollfd fds[WORKERS + 2 * NR_WORKERS];
	int owners[2 * NR_WORKERS];
	struct buffer input = { 0 };

	host = to_host;
	kmsg = kmsg_open(first_record);
	fds[HOST] = (struct pollfd){ from_host, POLLIN, 0 };
	fds[CHILDREN] = (struct pollfd){ watch_children(), POLLIN, 0 };
	workers_create();

	/* Run above any task of a test. The agent also works without this privilege. */
	sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &(struct sched_param){ 99 });

	for (;;) {
		int pipes = watch_workers(fds + WORKERS, owners);
		struct signalfd_siginfo signal;

		fds[LOG] = (struct pollfd){ streaming ? kmsg : -1, POLLIN, 0 };
		if (TEMP_FAILURE_RETRY(poll(fds, WORKERS + pipes, -1)) < 0)
			die("poll");

		if (fds[LOG].revents)
			forward_log();
		for (int i = 0; i < pipes; i++) {
			struct pollfd *pipe = &fds[WORKERS + i];

			if (pipe->revents && pipe->events == POLLIN)
				take_replies(owners[i]);
			else if (pipe->revents)
				feed_worker(owners[i]);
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
