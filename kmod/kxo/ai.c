// SPDX-License-Identifier: GPL-2.0
/* What the two searches share: chance, and the duty to give way. */
#include "ai.h"

#define STEPS_PER_BREATH 64

/* The SplitMix64 generator, for which any state is a good seed. */
u64 kxo_random(struct kxo_ai *ai)
{
	u64 bits;

	ai->random += 0x9e3779b97f4a7c15ULL;
	bits = ai->random;
	bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9ULL;
	bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebULL;
	return bits ^ (bits >> 31);
}

int kxo_take_random(struct kxo_ai *ai, u16 *cells)
{
	u32 skip = (u32)kxo_random(ai) % kxo_count(*cells);
	u16 rest = *cells;
	int cell;

	while (skip--)
		rest &= rest - 1;
	cell = __builtin_ctz(rest);
	*cells &= ~(1U << cell);
	return cell;
}

bool kxo_step(struct kxo_ai *ai)
{
	if (++ai->steps % STEPS_PER_BREATH == 0 && !ai->breathe())
		ai->abandoned = true;
	return !ai->abandoned;
}

int kxo_ai_choose(struct kxo_ai *ai, u32 game, struct kxo_board board)
{
	int cell;

	/* Seeding each move anew lets a search be dropped and run again. */
	ai->random = (u64)ai->seed << 32 | game;
	ai->random = kxo_random(ai) + board.filled;
	ai->steps = 0;
	ai->abandoned = false;

	if (board.turn == KXO_O)
		cell = kxo_mcts(ai, board);
	else
		cell = kxo_negamax(ai, board);
	return ai->abandoned ? -ECANCELED : cell;
}
