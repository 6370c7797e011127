// SPDX-License-Identifier: MIT
/*
 * Mounts a read-only FUSE file system whose server is at the other end of stdin and stdout. The
 * device takes each reply in one write, which a stream such as ssh's does not ensure. When stdin
 * ends the relay exits, and the kernel then fails every request that is still waiting.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <unistd.h>

/* The server's replies hold at most 1 MiB of a file. */
#define MAX_MESSAGE	((1 << 20) + 4096)

static int device;

static void *send_requests(void *unused)
{
	static char request[MAX_MESSAGE];

	for (;;) {
		ssize_t size = read(device, request, sizeof(request));

		if (size < 0 && errno == ENODEV)
			exit(0);
		if (size < 0 && errno != EINTR && errno != ENOENT)
			err(1, "read /dev/fuse");
		if (size > 0 && (fwrite(request, size, 1, stdout) != 1 || fflush(stdout)))
			err(1, "send a request");
	}
}

static void pass_replies(void)
{
	static struct {
		struct fuse_out_header header;
		char body[MAX_MESSAGE];
	} reply;

	while (fread(&reply.header, sizeof(reply.header), 1, stdin) == 1) {
		size_t size = reply.header.len - sizeof(reply.header);

		if (size > sizeof(reply.body))
			errx(1, "a reply has %u bytes", reply.header.len);
		if (fread(reply.body, 1, size, stdin) != size)
			return;
		/* ENOENT means that the request is no longer waiting. */
		if (write(device, &reply, reply.header.len) < 0 && errno != ENOENT)
			err(1, "write /dev/fuse");
	}
}

int main(int argc, char **argv)
{
	char options[128];
	pthread_t thread;

	if (argc != 2)
		errx(2, "name the folder to mount on");
	prctl(PR_SET_NAME, "kernrig-fuse");
	device = open("/dev/fuse", O_RDWR);
	if (device < 0)
		err(1, "open /dev/fuse");
	snprintf(options, sizeof(options),
		 "fd=%d,rootmode=40000,user_id=0,group_id=0,allow_other,default_permissions",
		 device);
	if (mount("kernrig", argv[1], "fuse", MS_RDONLY, options))
		err(1, "mount FUSE");
	errno = pthread_create(&thread, NULL, send_requests, NULL);
	if (errno)
		err(1, "start a thread");
	pass_replies();
	_exit(0);
}
