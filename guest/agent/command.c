// SPDX-License-Identifier: MIT
/*
 * OP_RUN runs a shell command line, streams its output to the host, and returns the wait status.
 *
 * The request's integers are whether to pass -e, and a number of words. Its strings are the line,
 * those words, which start the shell, and then the whole environment. Without words the line is
 * kernrig's own, and runs in busybox whatever the userland is. The reply's extra integers are the
 * sizes of stdout and stderr.
 */
#include "agent.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define CHUNK_SIZE	65536

struct stream {
	int fd;
	/* The number of bytes printed. Bytes beyond MAX_BUFFER are counted but not sent. */
	int64_t size;
};

/* Discards the bytes in a pipe, without copying them if the kernel has splice(). */
static ssize_t drop(int fd)
{
	int null = open("/dev/null", O_WRONLY | O_CLOEXEC);
	ssize_t size = splice(fd, NULL, null, NULL, MAX_BUFFER, 0);
	char chunk[CHUNK_SIZE];

	close(null);
	return size < 0 ? TEMP_FAILURE_RETRY(read(fd, chunk, sizeof(chunk))) : size;
}

/* Forwards one chunk, and closes the stream at end of file. Returns the number of bytes read. */
static ssize_t relay(const struct request *request, struct stream *streams, int64_t index)
{
	struct header header = { .op = OP_OUTPUT, .id = request->header.id, .nr_ints = 1 };
	struct stream *stream = &streams[index];
	int64_t room = MAX_BUFFER - stream->size;
	char chunk[CHUNK_SIZE];
	ssize_t size;

	if (room > 0)
		size = TEMP_FAILURE_RETRY(read(stream->fd, chunk, sizeof(chunk)));
	else
		size = drop(stream->fd);
	if (size <= 0) {
		close(stream->fd);
		stream->fd = -1;
		return 0;
	}
	stream->size += size;
	if (room > 0) {
		header.size = size < room ? size : room;
		frame_send(request->reply_fd, header, &index, chunk);
	}
	return size;
}

static void *discard(void *argument)
{
	int fd = (intptr_t)argument;

	while (drop(fd) > 0)
		;
	close(fd);
	return NULL;
}

/* Forwards the output left in a pipe. A daemon may still write to the pipe, and must not block. */
static void finish(const struct request *request, struct stream *streams, int index)
{
	struct stream *stream = &streams[index];
	struct pollfd state = { stream->fd, POLLIN, 0 };
	pthread_t thread;
	int left = 0;

	if (stream->fd >= 0)
		ioctl(stream->fd, FIONREAD, &left);
	while (left > 0 && stream->fd >= 0)
		left -= relay(request, streams, index);
	if (stream->fd < 0)
		return;
	poll(&state, 1, 0);
	if (state.revents & POLLHUP ||
	    pthread_create(&thread, NULL, discard, (void *)(intptr_t)stream->fd))
		close(stream->fd);
	else
		pthread_detach(thread);
}

struct command {
	const char *program;
	/* One array, to be freed: the arguments, a NULL, the environment and another NULL. */
	const char **arguments, **environment;
};

static struct command parse_command(const struct request *request)
{
	const char *end = request->data + request->header.size;
	const char *next = request->data + strlen(request->data) + 1;
	struct command command;
	size_t count = 0;
	const char **out;

	for_each_string(string, request)
		count++;
	out = command.arguments = calloc(count + 8, sizeof(*out));
	if (!out)
		die("list a command's words");

	*out++ = "sh";
	if (request->ints[1]) {
		command.program = next;
		command.arguments[0] = basename(next);
		next += strlen(next) + 1;
	}
	for (int i = 1; i < request->ints[1] && next < end; i++, next += strlen(next) + 1)
		*out++ = next;
	*out++ = request->ints[0] ? "-ec" : "-c";
	*out++ = "--";
	*out++ = request->data;

	command.environment = ++out;
	for (; next < end; next += strlen(next) + 1)
		*out++ = next;
	if (!request->ints[1]) {
		/* When a userland becomes the root, the initramfs moves to /.kernrig. */
		bool moved = !access("/.kernrig/bin", F_OK);

		command.program = moved ? "/.kernrig/bin/busybox" : "/bin/busybox";
		*out = moved ? "PATH=/.kernrig/bin" : "PATH=/bin";
	}
	return command;
}

/* Starts the shell in a new session, so that "kill 0" ends only the command. Returns an errno. */
static int spawn_shell(pid_t *pid, const struct request *request, int out, int err)
{
	struct command command = parse_command(request);
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t signals;
	int error;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, err, STDERR_FILENO);

	posix_spawnattr_init(&attributes);
	sigemptyset(&signals);
	posix_spawnattr_setsigmask(&attributes, &signals);
	sigaddset(&signals, SIGPIPE);
	posix_spawnattr_setsigdefault(&attributes, &signals);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK |
				 POSIX_SPAWN_SETSIGDEF);

	error = posix_spawn(pid, command.program, &actions, &attributes, (char **)command.arguments,
			    (char **)command.environment);
	free(command.arguments);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	return error;
}

static int wait_for(const struct request *request, pid_t pid, struct stream *streams)
{
	/* Before Linux 5.3 there is no pidfd, so the loop checks every 10 ms. */
	int exit_fd = syscall(SYS_pidfd_open, pid, 0);
	int status = 0;

	for (;;) {
		struct pollfd fds[] = {
			{ streams[0].fd, POLLIN, 0 },
			{ streams[1].fd, POLLIN, 0 },
			{ exit_fd, POLLIN, 0 },
		};
		pid_t ended;

		poll(fds, ARRAY_SIZE(fds), exit_fd < 0 ? 10 : -1);
		for (int i = 0; i < 2; i++)
			if (fds[i].revents)
				relay(request, streams, i);
		ended = exit_fd < 0 || fds[2].revents ? waitpid(pid, &status, WNOHANG) : 0;
		if (ended < 0)
			die("wait for a command");
		if (ended)
			break;
	}
	close(exit_fd);
	return status;
}

int64_t handle_run(const struct request *request, struct reply *reply)
{
	struct worker *worker = &shared->workers[request->header.worker];
	int out[2], err[2], error, status = -1;
	struct stream streams[2];
	pid_t pid;

	if (pipe2(out, O_CLOEXEC) || pipe2(err, O_CLOEXEC))
		die("make a command's pipes");
	streams[0] = (struct stream){ .fd = out[0] };
	streams[1] = (struct stream){ .fd = err[0] };
	error = spawn_shell(&pid, request, out[1], err[1]);
	close(out[1]);
	close(err[1]);
	if (!error) {
		worker->shell = pid;
		status = wait_for(request, pid, streams);
		worker->shell = 0;
	}
	for (int i = 0; i < 2; i++) {
		finish(request, streams, i);
		reply->extra[i] = streams[i].size;
	}
	errno = error;
	return status;
}
