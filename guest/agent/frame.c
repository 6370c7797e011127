// SPDX-License-Identifier: MIT
#include "agent.h"

/* Returns the size of the first frame in a buffer, or 0 if that frame is incomplete. */
size_t frame_size(const struct buffer *buffer)
{
	struct header header;
	size_t size;

	if (buffer_size(buffer) < sizeof(header))
		return 0;
	memcpy(&header, buffer->bytes + buffer->start, sizeof(header));
	if (header.magic != FRAME_MAGIC || header.nr_ints > MAX_INTS || header.size > MAX_DATA) {
		errno = EPROTO;
		die("read a frame");
	}
	size = sizeof(header) + header.nr_ints * sizeof(int64_t) + header.size;
	return buffer_size(buffer) < size ? 0 : size;
}

/* Moves a whole frame out of a buffer. The caller frees request->data. */
void frame_take(struct buffer *buffer, struct request *request)
{
	const char *next = buffer->bytes + buffer->start;
	struct header *header = &request->header;

	buffer->start += frame_size(buffer);
	memcpy(header, next, sizeof(*header));
	next += sizeof(*header);
	memset(request->ints, 0, sizeof(request->ints));
	memcpy(request->ints, next, header->nr_ints * sizeof(int64_t));
	next += header->nr_ints * sizeof(int64_t);

	request->data = malloc(header->size + 1);
	if (!request->data)
		die("hold a request");
	memcpy(request->data, next, header->size);
	request->data[header->size] = '\0';
}

void write_all(int fd, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = TEMP_FAILURE_RETRY(write(fd, (char *)bytes + done, size - done));

		if (written < 0)
			die("send a frame");
		done += written;
	}
}

static void frame_add(struct buffer *frames, struct header header, const int64_t *ints,
		      const void *data)
{
	header.magic = FRAME_MAGIC;
	buffer_add(frames, &header, sizeof(header));
	buffer_add(frames, ints, header.nr_ints * sizeof(*ints));
	buffer_add(frames, data, header.size);
}

void frame_send(int fd, struct header header, const int64_t *ints, const void *data)
{
	struct buffer frame = { 0 };

	frame_add(&frame, header, ints, data);
	write_all(fd, frame.bytes, frame.end);
	free(frame.bytes);
}

void frame_add_reply(struct buffer *frames, const struct request *request, int64_t result,
		     int error, const struct reply *reply)
{
	int64_t ints[2 + NR_EXTRA] = { result, error };
	struct header header = request->header;

	memcpy(ints + 2, reply->extra, sizeof(reply->extra));
	header.nr_ints = ARRAY_SIZE(ints);
	header.size = reply->data.end;
	frame_add(frames, header, ints, reply->data.bytes);
}

void frame_reply(const struct request *request, int64_t result, int error,
		 const struct reply *reply)
{
	struct buffer frame = { 0 };

	frame_add_reply(&frame, request, result, error, reply);
	write_all(request->reply_fd, frame.bytes, frame.end);
	free(frame.bytes);
}

/* Runs a handler and sends its reply. @handler is NULL for an unknown op. */
void frame_serve(const struct request *request, handler_fn *handler)
{
	struct reply reply = { 0 };
	int64_t result;

	errno = handler ? 0 : ENOSYS;
	result = handler ? handler(request, &reply) : -1;
	frame_reply(request, result, result == -1 ? errno : 0, &reply);
	free(reply.data.bytes);
}
