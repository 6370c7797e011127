// SPDX-License-Identifier: MIT
#include "agent.h"

#include <limits.h>
#include <stdarg.h>

#define READ_SIZE	65536

_Noreturn void die(const char *what)
{
	fprintf(stderr, "kernrig agent: %s: %s\n", what, strerror(errno));
	_exit(1);
}

size_t buffer_size(const struct buffer *buffer)
{
	return buffer->end - buffer->start;
}

static void reserve(struct buffer *buffer, size_t size)
{
	if (buffer->start == buffer->end)
		buffer->start = buffer->end = 0;
	if (buffer->bytes && buffer->end + size <= buffer->capacity)
		return;
	if (buffer->start) {
		memmove(buffer->bytes, buffer->bytes + buffer->start, buffer_size(buffer));
		buffer->end -= buffer->start;
		buffer->start = 0;
	}
	if (buffer->bytes && buffer->end + size <= buffer->capacity)
		return;
	buffer->capacity = buffer->end * 2 + size + 1;
	buffer->bytes = realloc(buffer->bytes, buffer->capacity);
	if (!buffer->bytes)
		die("grow a buffer");
}

void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
	if (!size)
		return;
	reserve(buffer, size);
	memcpy(buffer->bytes + buffer->end, bytes, size);
	buffer->end += size;
}

/* Appends the result of one read(). */
ssize_t buffer_read(struct buffer *buffer, int fd)
{
	ssize_t size;

	reserve(buffer, READ_SIZE);
	size = TEMP_FAILURE_RETRY(read(fd, buffer->bytes + buffer->end, READ_SIZE));
	if (size > 0)
		buffer->end += size;
	return size;
}

/* Appends a whole file, or fails with EFBIG if the buffer would not fit in a frame. */
int buffer_read_file(struct buffer *buffer, const char *format, ...)
{
	size_t before = buffer_size(buffer);
	char path[PATH_MAX];
	va_list arguments;
	ssize_t size;
	int fd, error;

	va_start(arguments, format);
	vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);

	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return -1;
	do {
		size = buffer_read(buffer, fd);
	} while (size > 0 && buffer_size(buffer) <= MAX_BUFFER);
	error = size > 0 ? EFBIG : errno;
	close(fd);
	if (!size)
		return 0;
	buffer->end = buffer->start + before;
	errno = error;
	return -1;
}
