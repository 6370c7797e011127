/* SPDX-License-Identifier: GPL-2.0 */
/* Carries moves from the match to its readers. Every function may sleep. */
#ifndef KXO_FEED_H
#define KXO_FEED_H

#include <linux/poll.h>

#include "game.h"

/* A protocol's value is its device's minor number. */
enum kxo_protocol { KXO_CLASSIC, KXO_COMPACT, KXO_PROTOCOLS };

/* A game so far. */
struct kxo_game {
	u32 number;
	struct kxo_board board;
	u8 moves[KXO_CELLS];	/* in the compact protocol */
	u64 stamps[KXO_CELLS];	/* when each was played */
};

struct kxo_reader;

/* Sends a game's newest move; gives the number of readers that had no room. */
unsigned int kxo_feed_send(const struct kxo_game *game);

/* Says whether the match is over, so that an empty FIFO means end of file. */
void kxo_feed_set_over(bool over);

/* Adds a reader with a FIFO of its own; NULL without memory. */
struct kxo_reader *kxo_reader_create(enum kxo_protocol protocol);
void kxo_reader_destroy(struct kxo_reader *reader);

/* read(2) and poll(2). */
ssize_t kxo_reader_read(struct kxo_reader *reader, char __user *buf, size_t count, bool block);
__poll_t kxo_reader_poll(struct kxo_reader *reader, struct file *file, poll_table *table);

/* The stamp of the move that was read last, or 0 before the first. */
u64 kxo_reader_stamp(struct kxo_reader *reader);

#endif
