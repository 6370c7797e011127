/* SPDX-License-Identifier: MIT */
/* The two things that xo-user does. Both return at Ctrl-Q or the match's end. */
#ifndef XO_MODES_H
#define XO_MODES_H

#include <stdbool.h>

/* As the module's parameters of the same names. */
struct local_settings {
	unsigned int tick_us, iterations, depth, seed, games;
};

/* Draws the kernel's match, from frames or from the compact protocol. */
void watch_kernel(bool compact);

/* Plays a match in this process. */
void play_locally(const struct local_settings *settings);

#endif
