// SPDX-License-Identifier: MIT
/*
 * Sends many files for one request, because a round trip for each is slow under emulation.
 *
 * The files are sent in the order of the request, as OP_OUTPUT frames that hold whole pieces. A
 * piece is a 32-bit size and that many bytes. A size of 0 ends a file. A negative size is an errno,
 * and discards the file.
 */
#include "agent.h"

#define BATCH_SIZE	262144

static void flush(const struct request *request, struct buffer *batch)
{
	struct header header = { .op = OP_OUTPUT, .id = request->header.id, .size = batch->end };

	frame_send(request->reply_fd, header, NULL, batch->bytes);
	batch->end = 0;
}

/* Appends the result of one read() as a piece. Returns its size or a negative errno. */
static int32_t add_piece(struct buffer *batch, int fd)
{
	size_t head = batch->end;
	int32_t size = 0;

	buffer_add(batch, &size, sizeof(size));
	size = buffer_read(batch, fd);
	if (size > 0)
		memcpy(batch->bytes + head, &size, sizeof(size));
	else
		batch->end = head;
	return size < 0 ? -errno : size;
}

/* Returns the size of the file or a negative errno. A read that would block ends the file. */
static int64_t add_file(const struct request *request, struct buffer *batch, const char *path,
			int64_t room)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	int64_t total = 0;
	int32_t size;

	if (fd < 0)
		return -errno;
	do {
		if (batch->end >= BATCH_SIZE)
			flush(request, batch);
		size = add_piece(batch, fd);
		total += size > 0 ? size : 0;
	} while (size > 0 && total <= room);
	close(fd);
	if (total > room)
		return -EFBIG;
	return size && size != -EAGAIN ? size : total;
}

int64_t handle_fetch(const struct request *request, struct reply *reply)
{
	int64_t room = request->ints[0];
	struct buffer batch = { 0 };

	for_each_string(path, request) {
		int64_t result = add_file(request, &batch, path, room);
		int32_t end = result < 0 ? result : 0;

		buffer_add(&batch, &end, sizeof(end));
		if (result > 0)
			room -= result;
	}
	flush(request, &batch);
	free(batch.bytes);
	return 0;
}
