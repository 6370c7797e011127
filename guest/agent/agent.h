/* SPDX-License-Identifier: MIT */
#ifndef AGENT_H
#define AGENT_H

/* Every file includes this header first. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "protocol.h"

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof((array)[0]))

/* A growing queue of bytes. The bytes from `start` to `end` are unread. */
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
	int64_t extra[NR_EXTRA];
	struct buffer data;
};

/* Returns the result, or -1 with errno set. */
typedef int64_t handler_fn(const struct request *request, struct reply *reply);

/* Lives in shared memory. Only the worker itself writes to it, except during OP_RESET. */
struct worker {
	int requests[2], replies[2];
	atomic_int pid, tid;
	/* The shell of the current OP_RUN, which is a session leader. */
	atomic_int shell;
	/* The id of the current request, or 0. */
	atomic_uint serving;
};

struct shared {
	struct worker workers[NR_WORKERS];
	atomic_long arrivals;
	/* The time of the last OP_HELLO, on the clock used for file timestamps. */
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

/* sudo.c */
_Noreturn void sudo(int argc, char **argv);
_Noreturn void run_as(char **words);

/* tsc.c */
int print_tsc_khz(void);

/* router.c */
_Noreturn void route(int from_host, int to_host, int64_t first_record);

/* kmsg.c */
#define KMSG_END	(-1)
int kmsg_open(int64_t first);
void kmsg_end_line(void);
bool kmsg_forward(int to_host);

/* worker.c */
void workers_create(void);
void worker_start_test(void);

/* tasks.c */
handler_fn handle_tasks;
void note_spared_tasks(bool at_boot);
void kill_descendants(void);

/* files.c */
int64_t close_and_return(int fd, int64_t result);
handler_fn handle_put, handle_get, handle_load, handle_unload;

/* fetch.c */
handler_fn handle_fetch;

/* list.c */
handler_fn handle_list;

/* repeat.c */
handler_fn handle_repeat;
int64_t now_ms(void);

/* batch.c */
handler_fn handle_batch;

/* links.c */
void keep_result(int64_t slot, int64_t result, const struct buffer *data);
void apply_links(const char *next, const char *end, long *args);

/* compound.c */
long compound_call(enum compound number, const long *args);

/* command.c */
handler_fn handle_run;

/* syscall.c */
handler_fn handle_syscall;
timer_t start_interrupting(int64_t ms);
void interrupt_after(timer_t timer, int64_t ms);
void close_descriptors(void);
void prepare_buffer(void);
void release_buffer(void);

#endif
