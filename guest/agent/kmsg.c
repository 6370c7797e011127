// SPDX-License-Identifier: MIT
/* Streams the kernel log. Records go as they are, and the host checks their sequence numbers. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "agent.h"

#define BATCH_SIZE	32768
/* A kernel that never stops logging must not keep the router from its requests. */
#define MAX_BATCHES	32

static int kmsg = -1;

int kmsg_open(bool from_start)
{
	kmsg = open("/dev/kmsg", O_RDWR | O_NONBLOCK | O_CLOEXEC);
	if (kmsg >= 0 && !from_start)
		lseek(kmsg, 0, SEEK_END);
	return kmsg;
}

/* A line without a newline stays unreadable until another follows it. */
void kmsg_end_line(void)
{
	static const char mark[] = "<15>kernrig: reading the log\n";

	if (kmsg >= 0 && write(kmsg, mark, sizeof(mark) - 1) < 0)
		die("write to /dev/kmsg");
}

/* Returns whether it reached the end of the log. */
bool kmsg_forward(int to_host)
{
	static struct buffer batch;
	bool at_end = kmsg < 0;

	for (int i = 0; i < MAX_BATCHES && !at_end; i++) {
		while (!at_end && batch.end < BATCH_SIZE) {
			if (buffer_read(&batch, kmsg) > 0)
				buffer_add(&batch, "", 1);
			else if (errno == EAGAIN)
				at_end = true;
			else if (errno != EPIPE)	/* The ring wrapped; the host sees the gap. */
				die("read /dev/kmsg");
		}
		if (batch.end)
			frame_send(to_host, (struct header){ .op = OP_LOG, .size = batch.end },
				   NULL, batch.bytes);
		batch.end = 0;
	}
	return at_end;
}
