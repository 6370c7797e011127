// SPDX-License-Identifier: MIT
/* Operations that OP_SYSCALL treats as one system call, although they are not. */
#include "agent.h"

#include <linux/genetlink.h>
#include <netinet/in.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

static _Thread_local sigjmp_buf *volatile on_fault;

/* A fault that is not a touch's repeats once this returns, and then ends the process. */
static void catch_fault(int number)
{
	if (on_fault)
		siglongjmp(*on_fault, 1);
	signal(number, SIG_DFL);
}

/* Copies byte by byte, because a mapping may be a device's registers. */
static long touch(volatile char *to, const volatile char *from, long count)
{
	const struct sigaction action = { .sa_handler = catch_fault, .sa_flags = SA_NODEFER };
	sigjmp_buf jump;

	sigaction(SIGSEGV, &action, NULL);
	sigaction(SIGBUS, &action, NULL);
	if (sigsetjmp(jump, 0)) {
		on_fault = NULL;
		errno = EFAULT;
		return -1;
	}
	on_fault = &jump;
	for (long i = 0; i < count; i++)
		to[i] = from[i];
	on_fault = NULL;
	return count;
}

static long fork_and_wait(void)
{
	pid_t child = fork();

	if (!child)
		_exit(0);
	return child < 0 || TEMP_FAILURE_RETRY(waitpid(child, NULL, 0)) < 0 ? -1 : 0;
}

static long connect_to(int type, int port)
{
	struct sockaddr_in address = {
		.sin_family = AF_INET,
		.sin_port = htons(port),
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK),
	};
	int fd = socket(AF_INET, type | SOCK_CLOEXEC, 0);

	if (fd < 0 || !connect(fd, (struct sockaddr *)&address, sizeof(address)))
		return fd;
	return close_and_return(fd, -1);
}

/* The kernel handles a message while it is sent, so every reply is there afterwards. */
static long exchange(int fd, const struct nlmsghdr *message, char *replies, long room)
{
	long size = 0, part;

	if (send(fd, message, message->nlmsg_len, 0) < 0)
		return -1;
	while (size < room && (part = recv(fd, replies + size, room - size, MSG_DONTWAIT)) > 0) {
		struct nlmsghdr *reply = (struct nlmsghdr *)(replies + size);

		if (reply->nlmsg_type == NLMSG_ERROR && *(int *)NLMSG_DATA(reply)) {
			errno = -*(int *)NLMSG_DATA(reply);
			return -1;
		}
		size += NLMSG_ALIGN(part);
	}
	return size;
}

static int find_family(int fd, const char *name)
{
	struct {
		struct nlmsghdr header;
		struct genlmsghdr generic;
		struct nlattr attribute;
		char name[GENL_NAMSIZ];
	} query = {
		.header.nlmsg_len = sizeof(query),
		.header.nlmsg_type = GENL_ID_CTRL,
		.header.nlmsg_flags = NLM_F_REQUEST,
		.generic = { .cmd = CTRL_CMD_GETFAMILY, .version = 1 },
		.attribute = { NLA_HDRLEN + GENL_NAMSIZ, CTRL_ATTR_FAMILY_NAME },
	};
	_Alignas(struct nlmsghdr) char reply[8192];
	long size, at = NLMSG_HDRLEN + GENL_HDRLEN;

	snprintf(query.name, sizeof(query.name), "%s", name);
	size = exchange(fd, &query.header, reply, sizeof(reply));
	while (at < size) {
		struct nlattr *attribute = (struct nlattr *)(reply + at);

		if (attribute->nla_type == CTRL_ATTR_FAMILY_ID)
			return *(uint16_t *)(attribute + 1);
		at += NLA_ALIGN(attribute->nla_len);
	}
	return -1;
}

static long ask_netlink(int protocol, const char *family, const char *bytes, long size,
			char *replies, long room)
{
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, protocol);
	int id = fd >= 0 && *family ? find_family(fd, family) : 0;
	struct nlmsghdr *message;
	long result;

	if (fd < 0)
		return -1;
	if (id < 0)
		return close_and_return(fd, -1);
	message = malloc(size);
	if (!message)
		die("hold a message");
	memcpy(message, bytes, size);
	if (id)
		message->nlmsg_type = id;
	result = exchange(fd, message, replies, room);
	free(message);
	return close_and_return(fd, result);
}

long compound_call(enum compound number, const long *args)
{
	switch (number) {
	case CALL_TOUCH:
		return touch((char *)args[0], (char *)args[1], args[2]);
	case CALL_FORK:
		return fork_and_wait();
	case CALL_CONNECT:
		return connect_to(args[0], args[1]);
	case CALL_NETLINK:
		return ask_netlink(args[0], (char *)args[1], (char *)args[2], args[3],
				   (char *)args[4], args[5]);
	}
	errno = ENOSYS;
	return -1;
}
