/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/* What /dev/fibonacci and its clients agree on. */
#ifndef FIBDRV_H
#define FIBDRV_H

#include <linux/ioctl.h>
#include <linux/types.h>

/* F(92) is the last to fit the return value of read(). */
#define FIB_WORD_MAX_K		92
#define FIB_BIG_MAX_K		10000000
/* The longest operand of an ioctl, and the highest threshold. */
#define FIB_MAX_LIMBS		(1 << 20)

/* Enough for F(k) in any mode: it grows by 0.695 bits, or 0.209 digits, a step. */
#define FIB_READ_SIZE(k)	((k) / 4 + 8)
/* Enough for the digits of any number of n limbs. */
#define FIB_DECIMAL_SIZE(n)	((n) * 20)

enum fib_mode {
	/* read() returns F(k) and leaves the buffer alone. */
	FIB_CLASSIC,
	FIB_BY_COUNT,	/* a count of 1, 2 or 3 picks the algorithm */
	FIB_CURSOR,	/* walks on from the k that anyone read last */
	/* read() puts F(k) in the buffer and returns its size. */
	FIB_LIMBS,	/* 64-bit words in native byte order, the lowest first */
	FIB_DECIMAL,	/* digits, with neither newline nor NUL */
};

enum fib_algorithm {
	FIB_ITERATE,
	FIB_DOUBLE,	/* fast doubling over all 63 bits of k */
	FIB_CLZ,	/* fast doubling from the highest set bit of k */
};

/* A named multiplier does the outermost step of every product, however small. */
enum fib_multiplier {
	FIB_AUTO,
	FIB_SCHOOLBOOK,
	FIB_KARATSUBA,
	FIB_SSA,
};

/* A threshold is the fewest limbs for which the cleverer method is used. */
struct fib_settings {
	__u32 mode;
	__u32 algorithm;
	__u32 multiplier;
	__u32 karatsuba_threshold;
	__u32 ssa_threshold;
	__u32 decimal_threshold;
};

/* Addresses and lengths. The product fills a_limbs + b_limbs limbs. */
struct fib_multiply {
	__u64 a, a_limbs;
	__u64 b, b_limbs;
	__u64 product;
};

/* @size is the room at @digits. */
struct fib_decimal {
	__u64 a, a_limbs;
	__u64 digits, size;
};

#define FIB_IOC_GET		_IOR(0xfb, 1, struct fib_settings)
#define FIB_IOC_SET		_IOW(0xfb, 2, struct fib_settings)
/* Returns the k whose computation write() would report. */
#define FIB_IOC_TIMED_K		_IO(0xfb, 3)
/* These two return the size of their result in bytes. */
#define FIB_IOC_MULTIPLY	_IOW(0xfb, 4, struct fib_multiply)
#define FIB_IOC_DECIMAL		_IOW(0xfb, 5, struct fib_decimal)

#endif
