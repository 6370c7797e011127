// SPDX-License-Identifier: GPL-2.0
/*
 * X: negamax with alpha-beta pruning and a Zobrist table. A score is always
 * from the side of the player to move. The recursion is at most 16 deep.
 *
 * Within one search a position is always the same number of moves from the
 * root, so an entry needs no depth. Each move of a match draws its own keys, so
 * the entries of other moves match nothing and the table is never cleared.
 */
#include "ai.h"

#define WIN		1000	/* less the marks on the board: sooner is better */
#define UNBOUNDED	(WIN + 1)

/* A guess at the horizon: the lines still open to us, less those open to them. */
static int estimate(struct kxo_board board)
{
	return kxo_lines_within(~board.marks[!board.turn]) -
	       kxo_lines_within(~board.marks[board.turn]);
}

/*
 * The score of @board, whose hash is @key. It is exact between @alpha and
 * @beta; at or beyond either it is only a bound, which is all the caller needs.
 */
static int search(struct kxo_ai *ai, struct kxo_board board, u64 key, int depth,
		  int alpha, int beta)
{
	struct kxo_entry *entry = &ai->table[key % KXO_TABLE_SIZE];
	enum kxo_result result = kxo_result(board);
	int best = -UNBOUNDED;

	if (!kxo_step(ai) || result == KXO_DRAW)
		return 0;
	if (result != KXO_UNDECIDED)
		return -(WIN - board.filled);
	if (!depth)
		return estimate(board);

	if (entry->key == key) {
		if (entry->lower >= beta || entry->lower == entry->upper)
			return entry->lower;
		if (entry->upper <= alpha)
			return entry->upper;
	}

	for (u16 cells = kxo_free_cells(board); cells && best < beta; cells &= cells - 1) {
		int cell = __builtin_ctz(cells);
		int score = -search(ai, kxo_play(board, cell),
				    key ^ ai->zobrist[board.turn][cell], depth - 1,
				    -beta, best > alpha ? -best : -alpha);

		if (score > best)
			best = score;
	}

	/* Half a search would mislead the same search, if it were run again. */
	if (ai->abandoned)
		return 0;
	*entry = (struct kxo_entry){
		.key = key,
		.lower = best > alpha ? best : -UNBOUNDED,
		.upper = best < beta ? best : UNBOUNDED,
	};
	return best;
}

int kxo_negamax(struct kxo_ai *ai, struct kxo_board board)
{
	u16 cells = kxo_free_cells(board);
	int best = -UNBOUNDED, choice = 0;
	u64 key = 0;

	for (int player = KXO_O; player <= KXO_X; player++) {
		for (int cell = 0; cell < KXO_CELLS; cell++) {
			ai->zobrist[player][cell] = kxo_random(ai);
			if (board.marks[player] & (1U << cell))
				key ^= ai->zobrist[player][cell];
		}
	}

	/* A random order of moves varies the choice among equals. */
	while (cells) {
		int cell = kxo_take_random(ai, &cells);
		int score = -search(ai, kxo_play(board, cell),
				    key ^ ai->zobrist[board.turn][cell], ai->depth - 1,
				    -UNBOUNDED, -best);

		if (score > best) {
			best = score;
			choice = cell;
		}
	}
	return choice;
}
