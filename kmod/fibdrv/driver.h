/* SPDX-License-Identifier: GPL-2.0 */
#ifndef FIBDRV_DRIVER_H
#define FIBDRV_DRIVER_H

#include <linux/fs.h>
#include <linux/ktime.h>
#include <linux/mutex.h>
#include <linux/sysfs.h>

#include "fibdrv.h"

/* The timed_k of a file that has computed nothing, or last served an ioctl. */
#define FIB_NO_K	(-1)

/* One for each open(). Threads that share the descriptor share this too. */
struct fib_file {
	/* Guards the fields below. Never held while computing or copying. */
	struct mutex lock;
	struct fib_settings settings;
	long timed_k;
	s64 timed_ns;
};

/* A copy, so that a call is not disturbed by a change of settings. */
static inline struct fib_settings fib_file_settings(struct fib_file *ff)
{
	struct fib_settings settings;

	mutex_lock(&ff->lock);
	settings = ff->settings;
	mutex_unlock(&ff->lock);
	return settings;
}

/* Ends the timing of a computation that began at @start. */
static inline void fib_file_timed(struct fib_file *ff, long k, ktime_t start)
{
	s64 ns = ktime_to_ns(ktime_sub(ktime_get(), start));

	mutex_lock(&ff->lock);
	ff->timed_k = k;
	ff->timed_ns = ns;
	mutex_unlock(&ff->lock);
}

/* settings.c */
extern const struct attribute_group *fib_groups[];
struct fib_settings fib_default_settings(void);
bool fib_settings_valid(const struct fib_settings *settings);

/* ioctl.c */
long fib_ioctl(struct file *file, unsigned int cmd, unsigned long arg);

/* word.c and cursor.c; k is at most FIB_WORD_MAX_K. */
u64 fib_word(enum fib_algorithm algorithm, u64 k);
u64 fib_cursor_walk(int k);

#endif
