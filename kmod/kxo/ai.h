/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The two players. They use no floating point, allocate nothing and keep no
 * global state, so the same code runs in a work item and in a coroutine.
 */
#ifndef KXO_AI_H
#define KXO_AI_H

#include "game.h"

#define KXO_DEFAULT_ITERATIONS	2000
#define KXO_MAX_ITERATIONS	100000	/* the fixed point of mcts.c needs this */
#define KXO_DEFAULT_DEPTH	4
#define KXO_MAX_DEPTH		KXO_CELLS
#define KXO_TABLE_SIZE		4096	/* a power of two */

/* A node of O's tree. Links are indices; 0, the root, also means none. */
struct kxo_node {
	u32 parent, child, sibling;
	u32 visits;
	u32 points;	/* for the player who moved here: 2 a win, 1 a draw */
	u16 untried;	/* moves that have no child yet */
	u8 cell;	/* the move that led here */
};

/* What X knows of a position: its score lies within these bounds. */
struct kxo_entry {
	u64 key;
	s16 lower, upper;
};

/* Settings and scratch space for one search at a time. */
struct kxo_ai {
	/* The owner sets these. */
	u32 seed;
	u32 iterations;			/* O's playouts a move */
	int depth;			/* the moves that X looks ahead */
	struct kxo_node *nodes;		/* room for iterations + 1 */
	struct kxo_entry *table;	/* KXO_TABLE_SIZE, zeroed once */
	/* Called often, to let others run. False abandons the search. */
	bool (*breathe)(void);

	/* Each search sets these. */
	u64 random;
	u64 zobrist[2][KXO_CELLS];
	u32 steps;
	bool abandoned;
};

/*
 * The cell that the player to move takes on an undecided board, or -ECANCELED.
 * It depends only on the seed, the effort, the game's number and the board.
 */
int kxo_ai_choose(struct kxo_ai *ai, u32 game, struct kxo_board board);

/* The rest is for the two searches. */
int kxo_mcts(struct kxo_ai *ai, struct kxo_board board);
int kxo_negamax(struct kxo_ai *ai, struct kxo_board board);

/* The next 64 bits of this search's random sequence. */
u64 kxo_random(struct kxo_ai *ai);

/* Removes a random cell from a set that is not empty, and returns it. */
int kxo_take_random(struct kxo_ai *ai, u16 *cells);

/* Counts a step of work; false once the search is abandoned. */
bool kxo_step(struct kxo_ai *ai);

#endif
