// SPDX-License-Identifier: MIT
/* Frames go to stdout and messages to stderr, so a pipe gets the same bytes as /dev/kxo gives. */
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <termios.h>
#include <unistd.h>

#include "terminal.h"

#define CONTROL(letter)	((letter) & 0x1f)
#define CLEAR_SCREEN	"\033[H\033[J"

static struct termios original;
static bool on_screen;
static bool display = true;

static void restore(void)
{
	tcsetattr(STDIN_FILENO, TCSANOW, &original);
}

/* The handler is reset on entry, so raising the signal again takes its default action. */
static void restore_and_die(int signal)
{
	restore();
	raise(signal);
}

void terminal_open(void)
{
	static const int fatal[] = { SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM };
	struct sigaction action = { .sa_handler = restore_and_die, .sa_flags = SA_RESETHAND };
	struct termios raw;

	on_screen = isatty(STDOUT_FILENO);
	if (tcgetattr(STDIN_FILENO, &original))
		return;

	atexit(restore);
	for (size_t i = 0; i < sizeof(fatal) / sizeof(*fatal); i++)
		sigaction(fatal[i], &action, NULL);

	raw = original;
	raw.c_iflag &= ~IXON;	/* or flow control swallows Ctrl-Q */
	raw.c_lflag &= ~(ICANON | ECHO);
	raw.c_cc[VMIN] = 1;
	raw.c_cc[VTIME] = 0;
	if (tcsetattr(STDIN_FILENO, TCSANOW, &raw))
		err(1, "cannot set up the terminal");
}

enum key terminal_key(void)
{
	char key;

	if (read(STDIN_FILENO, &key, 1) != 1)
		return KEY_NO_MORE;
	if (key == CONTROL('P'))
		return KEY_DISPLAY;
	return key == CONTROL('Q') ? KEY_QUIT : KEY_OTHER;
}

void terminal_show(const char frame[KXO_FRAME_SIZE])
{
	if (!display)
		return;
	if (on_screen)
		printf(CLEAR_SCREEN "%.*sCtrl-P: display, Ctrl-Q: quit\n", KXO_FRAME_SIZE, frame);
	else
		fwrite(frame, KXO_FRAME_SIZE, 1, stdout);
	if (fflush(stdout) || ferror(stdout))
		err(1, "cannot write a frame");
}

void terminal_set_display(bool on)
{
	display = on;
	fprintf(stderr, "Display %s.\n", on ? "on" : "off");
}

bool terminal_display(void)
{
	return display;
}
