/* SPDX-License-Identifier: MIT */
/* The two modes of xo-user. Both return on Ctrl-Q or at the end of the match. */
#ifndef XO_MODES_H
#define XO_MODES_H

#include <stdbool.h>

/* These mean the same as the module's parameters of the same names. */
struct local_settings {
	unsigned int tick_us, iterations, depth, seed, games;
};

/* Draws the kernel's match, from frames or from the compact protocol. */
void watch_kernel(bool compact);

/* Plays a match in this process. */
void play_locally(const struct local_settings *settings);

#endif
