// SPDX-License-Identifier: GPL-2.0
/* The rules, and the two ways to tell a client of a move. */
#include "game.h"

/*
 * A line is a cell and the two that follow it, @step bits apart. @starts holds
 * the cells from which that stays on the board; each hex digit is a row, the
 * top one last.
 */
static const struct {
	u8 step;
	u16 starts;
} directions[] = {
	{ 1,		0x3333 },	/* right */
	{ KXO_SIDE,	0x00ff },	/* down */
	{ KXO_SIDE + 1,	0x0033 },	/* down and right */
	{ KXO_SIDE - 1,	0x00cc },	/* down and left */
};

int kxo_count(u16 cells)
{
	int count = 0;

	for (; cells; cells &= cells - 1)
		count++;
	return count;
}

int kxo_lines_within(u16 cells)
{
	int lines = 0;

	for (size_t i = 0; i < sizeof(directions) / sizeof(*directions); i++) {
		int step = directions[i].step;

		lines += kxo_count(directions[i].starts & cells &
				   (cells >> step) & (cells >> 2 * step));
	}
	return lines;
}

enum kxo_result kxo_result(struct kxo_board board)
{
	int mover = !board.turn;

	if (kxo_lines_within(board.marks[mover]))
		return mover == KXO_O ? KXO_O_WINS : KXO_X_WINS;
	return board.filled == KXO_CELLS ? KXO_DRAW : KXO_UNDECIDED;
}

u8 kxo_encode_move(struct kxo_board after, int cell)
{
	enum kxo_result result = kxo_result(after);
	u8 move = cell;

	if (after.turn == KXO_O)
		move |= KXO_MOVE_BY_X;
	if (after.filled == 1)
		move |= KXO_MOVE_OPENS;
	if (result == KXO_DRAW)
		move |= KXO_MOVE_DRAWS;
	else if (result != KXO_UNDECIDED)
		move |= KXO_MOVE_WINS;
	return move;
}

void kxo_draw(struct kxo_board board, char frame[KXO_FRAME_SIZE])
{
	static const char pattern[] = ".|.|.|.\n-------\n";
	const size_t row_size = sizeof(pattern) - 1;

	memset(frame, '\n', 2);
	for (int r = 0; r < KXO_SIDE; r++) {
		char *row = frame + 2 + r * row_size;

		memcpy(row, pattern, row_size);
		for (int c = 0; c < KXO_SIDE; c++) {
			u16 bit = 1U << (r * KXO_SIDE + c);

			if (board.marks[KXO_O] & bit)
				row[2 * c] = 'O';
			else if (board.marks[KXO_X] & bit)
				row[2 * c] = 'X';
			else
				row[2 * c] = ' ';
		}
	}
}
