// SPDX-License-Identifier: MIT
/* Streams the kernel log as raw records. The host checks their sequence numbers for gaps. */
#include "agent.h"

#define BATCH_SIZE	32768
/* Limits one call, so that a kernel that never stops logging cannot starve the router. */
#define MAX_BATCHES	32

static int kmsg = -1;
static int64_t first_record;

/* Opens the log at the sequence number @first. KMSG_END skips all existing records. */
int kmsg_open(int64_t first)
{
	kmsg = open("/dev/kmsg", O_RDWR | O_NONBLOCK | O_CLOEXEC);
	first_record = first;
	if (kmsg >= 0 && first == KMSG_END)
		lseek(kmsg, 0, SEEK_END);
	return kmsg;
}

/* Logs a line, because a line without a newline is unreadable until another follows it. */
void kmsg_end_line(void)
{
	static const char mark[] = "<15>kernrig: reading the log\n";

	if (kmsg >= 0 && write(kmsg, mark, sizeof(mark) - 1) < 0)
		die("write to /dev/kmsg");
}

/* Appends the next record and a NUL, skipping an old record. Returns false if none was read. */
static bool take_record(struct buffer *batch)
{
	size_t start = batch->end;
	const char *comma;

	if (buffer_read(batch, kmsg) <= 0)
		return false;
	buffer_add(batch, "", 1);
	/* A record starts with "priority,sequence,". */
	comma = strchr(batch->bytes + start, ',');
	if (comma && atoll(comma + 1) < first_record)
		batch->end = start;
	return true;
}

/* Returns whether it reached the end of the log. */
bool kmsg_forward(int to_host)
{
	static struct buffer batch;
	bool at_end = kmsg < 0;

	for (int i = 0; i < MAX_BATCHES && !at_end; i++) {
		while (!at_end && batch.end < BATCH_SIZE) {
			if (take_record(&batch))
				continue;
			if (errno == EAGAIN)
				at_end = true;
			else if (errno != EPIPE)	/* The host will see the gap. */
				die("read /dev/kmsg");
		}
		if (batch.end)
			frame_send(to_host, (struct header){ .op = OP_LOG, .size = batch.end },
				   NULL, batch.bytes);
		batch.end = 0;
	}
	return at_end;
}
