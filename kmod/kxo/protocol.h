/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/* What kxo and its clients agree on. */
#ifndef KXO_PROTOCOL_H
#define KXO_PROTOCOL_H

#include <linux/ioctl.h>
#include <linux/types.h>

/* /dev/kxo gives a frame a move. Cell (r, c) is byte 2 + 16r + 2c. */
#define KXO_FRAME_SIZE		66

/* /dev/kxo-moves gives a byte a move. */
#define KXO_MOVE_CELL		0x0f	/* 4r + c */
#define KXO_MOVE_BY_X		0x10	/* else by O */
#define KXO_MOVE_WINS		0x20
#define KXO_MOVE_DRAWS		0x40
#define KXO_MOVE_OPENS		0x80	/* clear the board before this move */

/*
 * When the move that this file read last was played, in nanoseconds of
 * CLOCK_MONOTONIC. Fails with ENODATA before the first read.
 */
#define KXO_IOC_STAMP		_IOR('x', 0x40, __u64)

#endif
