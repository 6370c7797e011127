// SPDX-License-Identifier: GPL-2.0
/* A TCP server in a kernel thread. It gives the same answer to every HTTP request. */
#include <linux/in.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/net.h>
#include <net/sock.h>

static ushort port = 8080;
module_param(port, ushort, 0444);

static struct socket *listener;
static struct task_struct *thread;

static void answer(struct socket *client)
{
	static char reply[] = "HTTP/1.0 200 OK\r\nContent-Length: 22\r\n\r\nhello from the kernel\n";
	char request[512];
	struct kvec in = { request, sizeof(request) }, out = { reply, sizeof(reply) - 1 };
	struct msghdr received = {}, sent = { .msg_flags = MSG_NOSIGNAL };

	if (kernel_recvmsg(client, &received, &in, 1, in.iov_len, 0) > 0)
		kernel_sendmsg(client, &sent, &out, 1, out.iov_len);
}

static int serve(void *unused)
{
	struct socket *client;

	while (!kthread_should_stop()) {
		if (kernel_accept(listener, &client, 0)) {
			schedule_timeout_interruptible(1);
			continue;
		}
		answer(client);
		sock_release(client);
	}
	return 0;
}

static int __init hello_init(void)
{
	struct sockaddr_in address = {
		.sin_family = AF_INET,
		.sin_port = htons(port),
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK),
	};
	int error = sock_create_kern(&init_net, AF_INET, SOCK_STREAM, IPPROTO_TCP, &listener);

	if (error)
		return error;
	sock_set_reuseaddr(listener->sk);
	/* The type of the address differs between kernel releases. */
	error = kernel_bind(listener, (void *)&address, sizeof(address));
	if (error)
		goto release;
	error = kernel_listen(listener, 16);
	if (error)
		goto release;
	thread = kthread_run(serve, NULL, "hello_tcp");
	error = PTR_ERR_OR_ZERO(thread);
	if (error)
		goto release;
	return 0;

release:
	sock_release(listener);
	return error;
}

static void __exit hello_exit(void)
{
	/* This wakes the thread if it waits in kernel_accept(). */
	kernel_sock_shutdown(listener, SHUT_RDWR);
	kthread_stop(thread);
	sock_release(listener);
}

module_init(hello_init);
module_exit(hello_exit);
MODULE_DESCRIPTION("A TCP server in a kernel thread");
MODULE_LICENSE("GPL");
