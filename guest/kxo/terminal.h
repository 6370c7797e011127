/* SPDX-License-Identifier: MIT */
/* The screen and the keyboard of xo-user. Either may be a file or a pipe. */
#ifndef XO_TERMINAL_H
#define XO_TERMINAL_H

#include "../../kmod/kxo/game.h"

enum key {
	KEY_OTHER,
	KEY_DISPLAY,	/* Ctrl-P */
	KEY_QUIT,	/* Ctrl-Q */
	KEY_NO_MORE,	/* stdin is at its end */
};

/* Turns off line buffering and echo until the program exits or is killed. */
void terminal_open(void);

/* Reads one key; it blocks unless stdin is ready. */
enum key terminal_key(void);

/* Shows a frame, unless the display is off. */
void terminal_show(const char frame[KXO_FRAME_SIZE]);

/* Turns the display on or off, and prints a message about it. */
void terminal_set_display(bool on);
bool terminal_display(void);

#endif
