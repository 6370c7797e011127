/* SPDX-License-Identifier: GPL-2.0 */
/* The rules: a 4x4 board, on which three in a line win. */
#ifndef KXO_GAME_H
#define KXO_GAME_H

#include "portable.h"
#include "protocol.h"

#define KXO_SIDE	4
#define KXO_CELLS	(KXO_SIDE * KXO_SIDE)

enum kxo_player { KXO_O, KXO_X };

enum kxo_result { KXO_O_WINS, KXO_X_WINS, KXO_DRAW, KXO_UNDECIDED };

/* A position. It is passed by value, so no search can touch the live one. */
struct kxo_board {
	u16 marks[2];	/* by player; bit 4r + c is cell (r, c) */
	u8 filled;	/* how many cells are taken */
	u8 turn;	/* the player to move */
};

/* The empty board of a match's nth game, from 0. O opens the even ones. */
static inline struct kxo_board kxo_opening(u32 game)
{
	return (struct kxo_board){ .turn = game % 2 ? KXO_X : KXO_O };
}

/* The free cells, as a set of bits. */
static inline u16 kxo_free_cells(struct kxo_board board)
{
	return (u16)~(board.marks[KXO_O] | board.marks[KXO_X]);
}

/* The position after the player to move has taken a free cell. */
static inline struct kxo_board kxo_play(struct kxo_board board, int cell)
{
	board.marks[board.turn] |= 1U << cell;
	board.filled++;
	board.turn = !board.turn;
	return board;
}

/* The size of a set of cells. */
int kxo_count(u16 cells);

/* How many lines of three lie wholly within a set of cells. */
int kxo_lines_within(u16 cells);

/* How the game stands after its last move. */
enum kxo_result kxo_result(struct kxo_board board);

/* The compact protocol's byte for the move to @cell that led to @after. */
u8 kxo_encode_move(struct kxo_board after, int cell);

/* Draws the classic frame, which has no final NUL. */
void kxo_draw(struct kxo_board board, char frame[KXO_FRAME_SIZE]);

#endif
