/* SPDX-License-Identifier: GPL-2.0 */
/* The match: game after game, from the first open to the last close. */
#ifndef KXO_MATCH_H
#define KXO_MATCH_H

#include "game.h"

/* The switches of kxo_state. They outlast a match. */
struct kxo_control {
	bool display;	/* moves are sent to readers */
	bool resume;	/* play goes on */
	bool end;	/* no game follows this one */
};

/* Counts for the match that is running, or else the last. */
struct kxo_stats {
	u64 moves;
	u64 results[KXO_UNDECIDED];
	u64 overflows;	/* times that a move found a reader's FIFO full */
};

int kxo_match_init(void);
void kxo_match_exit(void);

/* The caller takes these in turn, never at once. After a stop nothing runs. */
void kxo_match_start(void);
void kxo_match_stop(void);

/* A new setting holds for every move that is played after the call. */
void kxo_match_set_control(struct kxo_control control);
struct kxo_control kxo_match_control(void);
struct kxo_stats kxo_match_stats(void);

#endif
