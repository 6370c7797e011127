// SPDX-License-Identifier: GPL-2.0
/*
 * O: Monte Carlo tree search. Each iteration walks down the tree by UCB1, adds
 * a node, plays on at random, and credits the result to the nodes it passed.
 *
 * Fractions have 12 bits. With at most KXO_MAX_ITERATIONS visits, everything
 * then fits in 32 bits, so no architecture needs a 64-bit division.
 */
#include "ai.h"

#define FRACTION	12
#define ONE		(1U << FRACTION)
#define LN_2		2839	/* 0.6931 */

/* The natural logarithm of a positive integer, in fixed point. */
static u32 fixed_ln(u32 n)
{
	u32 whole = 31 - __builtin_clz(n);
	u32 mantissa = (n << FRACTION) >> whole;	/* from 1, below 2 */
	u32 binary_log = whole << FRACTION;

	/* Squaring doubles a logarithm, which brings up its next bit. */
	for (u32 bit = ONE / 2; bit; bit /= 2) {
		mantissa = (mantissa * mantissa) >> FRACTION;
		if (mantissa >= 2 * ONE) {
			mantissa /= 2;
			binary_log |= bit;
		}
	}
	return (binary_log * LN_2) >> FRACTION;
}

/* The integer square root. It halves the number of fraction bits. */
static u32 square_root(u32 n)
{
	u32 root = 0;

	for (u32 bit = 1U << 15; bit; bit /= 2)
		if ((root | bit) * (root | bit) <= n)
			root |= bit;
	return root;
}

/* The share of the points that a node has won, from 0 to ONE. */
static u32 mean(const struct kxo_node *node)
{
	return node->points * (ONE / 2) / node->visits;
}

/* The child with the highest mean + sqrt(2 ln(parent's visits) / visits). */
static u32 most_promising(const struct kxo_node *nodes, u32 parent)
{
	u32 spread = (2 * fixed_ln(nodes[parent].visits)) << FRACTION;
	u32 best = 0, best_bound = 0;

	for (u32 i = nodes[parent].child; i; i = nodes[i].sibling) {
		u32 bound = mean(&nodes[i]) + square_root(spread / nodes[i].visits);

		if (!best || bound > best_bound) {
			best = i;
			best_bound = bound;
		}
	}
	return best;
}

/* The root's most visited child, with ties going to the one that won more. */
static u32 most_trusted(const struct kxo_node *nodes)
{
	u32 best = nodes[0].child;

	for (u32 i = best; i; i = nodes[i].sibling)
		if (nodes[i].visits > nodes[best].visits ||
		    (nodes[i].visits == nodes[best].visits &&
		     nodes[i].points > nodes[best].points))
			best = i;
	return best;
}

/* Plays at random to the end; gives the points of the last to move on @board. */
static u32 playout(struct kxo_ai *ai, struct kxo_board board)
{
	enum kxo_result loss = board.turn == KXO_O ? KXO_O_WINS : KXO_X_WINS;
	u16 cells = kxo_free_cells(board);
	enum kxo_result result;

	while ((result = kxo_result(board)) == KXO_UNDECIDED)
		board = kxo_play(board, kxo_take_random(ai, &cells));
	if (result == KXO_DRAW)
		return 1;
	return result == loss ? 0 : 2;
}

/* One iteration. It may use the node at index @spare. */
static void iterate(struct kxo_ai *ai, struct kxo_board board, u32 spare)
{
	struct kxo_node *nodes = ai->nodes;
	u32 at = 0, points;

	while (!nodes[at].untried && nodes[at].child) {
		at = most_promising(nodes, at);
		board = kxo_play(board, nodes[at].cell);
	}

	if (nodes[at].untried) {
		int cell = kxo_take_random(ai, &nodes[at].untried);

		board = kxo_play(board, cell);
		nodes[spare] = (struct kxo_node){
			.parent = at,
			.sibling = nodes[at].child,
			.cell = cell,
		};
		if (kxo_result(board) == KXO_UNDECIDED)
			nodes[spare].untried = kxo_free_cells(board);
		nodes[at].child = spare;
		at = spare;
	}

	/* One player's win is the other's loss, so the points flip each level. */
	for (points = playout(ai, board); at; at = nodes[at].parent) {
		nodes[at].visits++;
		nodes[at].points += points;
		points = 2 - points;
	}
	nodes[0].visits++;
}

int kxo_mcts(struct kxo_ai *ai, struct kxo_board board)
{
	ai->nodes[0] = (struct kxo_node){ .untried = kxo_free_cells(board) };
	for (u32 i = 1; i <= ai->iterations && kxo_step(ai); i++)
		iterate(ai, board, i);
	return ai->nodes[most_trusted(ai->nodes)].cell;
}
