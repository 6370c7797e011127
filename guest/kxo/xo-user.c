// SPDX-License-Identifier: MIT
/* xo-user: shows kxo's games, or plays the same games in user space. */
#include <getopt.h>
#include <limits.h>
#include <stdio.h>

#include "../../kmod/kxo/ai.h"
#include "modes.h"
#include "number.h"
#include "terminal.h"

static const char usage[] =
	"usage: xo-user [--compact]\n"
	"       xo-user --local [--tick-us N] [--iterations N] [--depth N]\n"
	"                       [--seed N] [--games N]\n"
	"Ctrl-P switches the display off and on; Ctrl-Q quits.\n";

static const struct option options[] = {
	{ "compact", no_argument, NULL, 'c' },
	{ "local", no_argument, NULL, 'l' },
	{ "tick-us", required_argument, NULL, 't' },
	{ "iterations", required_argument, NULL, 'i' },
	{ "depth", required_argument, NULL, 'd' },
	{ "seed", required_argument, NULL, 's' },
	{ "games", required_argument, NULL, 'g' },
	{ "help", no_argument, NULL, 'h' },
	{ 0 }
};

int main(int argc, char **argv)
{
	struct local_settings settings = {
		.tick_us = 100000,
		.iterations = KXO_DEFAULT_ITERATIONS,
		.depth = KXO_DEFAULT_DEPTH,
	};
	bool compact = false, local = false, tuned = false;
	int option;

	while ((option = getopt_long(argc, argv, "", options, NULL)) != -1) {
		switch (option) {
		case 'c':
			compact = true;
			continue;
		case 'l':
			local = true;
			continue;
		case 't':
			settings.tick_us = option_number("tick-us", optarg, 0, 60000000);
			break;
		case 'i':
			settings.iterations = option_number("iterations", optarg, 1,
							    KXO_MAX_ITERATIONS);
			break;
		case 'd':
			settings.depth = option_number("depth", optarg, 1, KXO_MAX_DEPTH);
			break;
		case 's':
			settings.seed = option_number("seed", optarg, 0, UINT_MAX);
			break;
		case 'g':
			settings.games = option_number("games", optarg, 0, UINT_MAX);
			break;
		case 'h':
			fputs(usage, stdout);
			return 0;
		default:
			fputs(usage, stderr);
			return 2;
		}
		tuned = true;
	}
	if (optind < argc || (local ? compact : tuned)) {
		fputs(usage, stderr);
		return 2;
	}

	terminal_open();
	if (local)
		play_locally(&settings);
	else
		watch_kernel(compact);
	return 0;
}
