/* SPDX-License-Identifier: MIT */
/* Child processes that call mysyscall, and their results. */
#ifndef MYSYSCALL_PLAYER_H
#define MYSYSCALL_PLAYER_H

#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "abi.h"

/* Shared with the child. The parent may change args until it calls player_start(). */
struct player {
	struct mysyscall_args args;
	pid_t pid;
	sem_t start;
	atomic_bool calling;
	int error;	/* the call's errno, or 0 */
	int signal;	/* what killed the child, or 0 */
	long switches;	/* switches away from the child during the call, by getrusage() */
};

/* Make later calls through the device. This is the default if the system call is missing. */
void use_device(void);

/* Make the call in this process. Returns 0 or the errno. */
int mysyscall(void *args, size_t size);

/* Confine a process, or this one if pid is 0, to one CPU. */
void pin(pid_t pid, unsigned int cpu);

/* The highest CPU that this process may use. */
unsigned int last_cpu(void);

/* Zeroed memory that later children share. */
void *shared_memory(size_t size);

/* Fork two players that name each other, pinned to args->cpu and not yet started. */
void player_pair(struct player *pair[2], const struct mysyscall_args *args);

/* Let a player make its call. */
void player_start(struct player *player);

/* Wait until a player has exited. */
void player_wait(struct player *player);

#endif
