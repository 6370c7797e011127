// SPDX-License-Identifier: MIT
/*
 * The module's two AIs, played in user space. O, X and the keyboard are three
 * coroutines; where the kernel's search reschedules, this one yields.
 */
#define _GNU_SOURCE
#include <err.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#include "../../kmod/kxo/ai.h"
#include "coroutine.h"
#include "modes.h"
#include "terminal.h"

static const struct local_settings *settings;
static struct coroutine *players[2];
static struct kxo_ai ai;
static struct kxo_board board;
static u32 game;
static bool thinking;

static bool breathe(void)
{
	coroutine_yield();
	return true;
}

static void finish_game(enum kxo_result result)
{
	static const char * const words[] = {
		[KXO_O_WINS] = "O wins", [KXO_X_WINS] = "X wins", [KXO_DRAW] = "a draw",
	};

	game++;
	fprintf(stderr, "Game %u: %s.\n", game, words[result]);
	board = kxo_opening(game);
	if (settings->games && game == settings->games) {
		fputs("The match is over.\n", stderr);
		coroutine_stop_all();
	}
}

static void play_as(enum kxo_player me)
{
	char frame[KXO_FRAME_SIZE];
	enum kxo_result result;

	for (;;) {
		while (board.turn != me)
			coroutine_park();
		if (board.filled || game)	/* a tick between any two moves */
			coroutine_sleep(settings->tick_us);

		thinking = true;
		board = kxo_play(board, kxo_ai_choose(&ai, game, board));
		thinking = false;

		kxo_draw(board, frame);
		terminal_show(frame);
		result = kxo_result(board);
		if (result != KXO_UNDECIDED)
			finish_game(result);
		coroutine_unpark(players[board.turn]);
	}
}

static void play_o(void)
{
	play_as(KXO_O);
}

static void play_x(void)
{
	play_as(KXO_X);
}

static void serve_keyboard(void)
{
	enum key key;

	do {
		coroutine_await_input(STDIN_FILENO);
		key = terminal_key();
		if (key == KEY_DISPLAY)
			terminal_set_display(!terminal_display());
	} while (key != KEY_QUIT && key != KEY_NO_MORE);

	if (key == KEY_NO_MORE)
		return;
	if (thinking)
		fprintf(stderr, "Quit while %c was thinking.\n", "OX"[board.turn]);
	else
		fputs("Quit.\n", stderr);
	coroutine_stop_all();
}

static void stay_on_this_cpu(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus))
		err(1, "cannot keep to one CPU");
}

void play_locally(const struct local_settings *chosen)
{
	settings = chosen;
	ai = (struct kxo_ai){
		.seed = settings->seed,
		.iterations = settings->iterations,
		.depth = settings->depth,
		.nodes = calloc(settings->iterations + 1, sizeof(*ai.nodes)),
		.table = calloc(KXO_TABLE_SIZE, sizeof(*ai.table)),
		.breathe = breathe,
	};
	if (!ai.nodes || !ai.table)
		err(1, "no memory for the search");
	if (!ai.seed && getrandom(&ai.seed, sizeof(ai.seed), 0) < 0)
		err(1, "cannot draw a seed");
	board = kxo_opening(0);

	stay_on_this_cpu();
	players[KXO_O] = coroutine_spawn(play_o);
	players[KXO_X] = coroutine_spawn(play_x);
	coroutine_spawn(serve_keyboard);
	coroutine_run();

	free(ai.table);
	free(ai.nodes);
}
