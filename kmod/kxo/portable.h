/* SPDX-License-Identifier: GPL-2.0 */
/* All that the game code needs of its host, be that the kernel or libc. */
#ifndef KXO_PORTABLE_H
#define KXO_PORTABLE_H

#include <linux/types.h>

#ifdef __KERNEL__
#include <linux/errno.h>
#include <linux/string.h>
#else
#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;
typedef __s16 s16;
#endif

#endif
