/* SPDX-License-Identifier: MIT */
#ifndef AGENT_H
#define AGENT_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>
#include <time.h>

#include "protocol.h"

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof((array)[0]))

/* A growing queue of bytes; those from `start` to `end` are unread. */
struct buffer {
	char *bytes;
	size_t start, end, capacity;
};

struct request {
	struct header header;
	int64_t ints[MAX_INTS];
	/* Followed by a NUL, so that it can be used as a string. */
	char *data;
	int reply_fd;
};

#define for_each_string(string, request)						\
	for (const char *string = (request)->data;					\
	     string < (request)->data + (request)->header.size; string += strlen(string) + 1)

struct reply {
	int64_t extra[2];
	struct buffer data;
};

/* Returns the result, or -1 with errno set. */
typedef int64_t handler_fn(const struct request *request, struct reply *reply);

/* In memory that all lanes share. Only the lane itself writes, but for OP_RESET. */
struct lane {
	int requests[2], replies[2];
	atomic_int pid, tid;
	/* The shell of the OP_RUN under way, which leads a session. */
	atomic_int shell;
	/* The id of the request under way, or 0. */
	atomic_uint serving;
};

struct shared {
	struct lane lanes[NR_LANES];
	atomic_long arrivals;
	/* When the last OP_HELLO came, by the clock that stamps files. */
	struct timespec started;
};

extern struct shared *shared;

/* buffer.c */
_Noreturn void die(const char *what);
size_t buffer_size(const struct buffer *buffer);
void buffer_add(struct buffer *buffer, const void *bytes, size_t size);
ssize_t buffer_read(struct buffer *buffer, int fd);
int buffer_read_file(struct buffer *buffer, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* frame.c */
size_t frame_size(const struct buffer *buffer);
void frame_take(struct buffer *buffer, struct request *request);
void write_all(int fd, const void *bytes, size_t size);
void frame_send(int fd, struct header header, const int64_t *ints, const void *data);
void frame_add_reply(struct buffer *frames, const struct request *request, int64_t result,
		     int error, const struct reply *reply);
void frame_reply(const struct request *request, int64_t result, int error,
		 const struct reply *reply);
void frame_serve(const struct request *request, handler_fn *handler);

/* boot.c */
int boot_guest(void);
void refresh_guest(int64_t now_ns, const char *entropy, size_t size);

/* tsc.c */
int print_tsc_khz(void);

/* router.c */
_Noreturn void route(int from_host, int to_host, int64_t first_record);

/* kmsg.c */
#define KMSG_END	(-1)
int kmsg_open(int64_t first);
void kmsg_end_line(void);
bool kmsg_forward(int to_host);

/* lane.c */
extern handler_fn *const lane_handlers[256];
void lanes_create(void);
void lane_start_test(void);

/* tasks.c */
handler_fn handle_tasks;
void note_boot_tasks(void);
void kill_descendants(void);

/* files.c */
handler_fn handle_put, handle_fifo, handle_get, handle_load, handle_unload;

/* fetch.c */
handler_fn handle_fetch;

/* list.c */
handler_fn handle_list;

/* repeat.c */
handler_fn handle_repeat;

/* command.c */
handler_fn handle_run;

/* syscalls.c */
handler_fn handle_open, handle_read, handle_write, handle_lseek, handle_ioctl;
handler_fn handle_poll, handle_close;
void close_descriptors(void);
void prepare_buffer(void);
void release_buffer(void);

#endif
