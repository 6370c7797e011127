// SPDX-License-Identifier: MIT
/* Watches the kernel's match: waits on both the keyboard and the device. */
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "modes.h"
#include "terminal.h"

#define STATE_FILE "/sys/class/kxo/kxo/kxo_state"

/* The offset of each switch in the state file, which reads like "1 1 0". */
enum { DISPLAY = 0, END = 4, STATE_SIZE = 6 };

static void set_switch(int position, bool on)
{
	int fd = open(STATE_FILE, O_RDWR);
	char state[STATE_SIZE];

	if (fd < 0 || read(fd, state, STATE_SIZE) != STATE_SIZE)
		err(1, "cannot read %s (is kxo loaded, and are you root?)", STATE_FILE);
	state[position] = on ? '1' : '0';
	if (pwrite(fd, state, STATE_SIZE, 0) != STATE_SIZE)
		err(1, "cannot write %s", STATE_FILE);
	close(fd);
}

static void show_move(u8 move)
{
	static struct kxo_board board;
	char frame[KXO_FRAME_SIZE];

	if (move & KXO_MOVE_OPENS)
		board = (struct kxo_board){ .turn = move & KXO_MOVE_BY_X ? KXO_X : KXO_O };
	board = kxo_play(board, move & KXO_MOVE_CELL);
	kxo_draw(board, frame);
	terminal_show(frame);
}

/* Shows one move; false at the end of the match. */
static bool serve_device(int device, bool compact)
{
	ssize_t wanted = compact ? 1 : KXO_FRAME_SIZE;
	char data[KXO_FRAME_SIZE];
	ssize_t got = read(device, data, wanted);

	if (got < 0)
		err(1, "cannot read the device");
	if (got == 0)
		return false;
	if (got != wanted)
		errx(1, "the device gave %zd bytes of a %zd-byte frame", got, wanted);

	if (compact)
		show_move(data[0]);
	else
		terminal_show(data);
	return true;
}

void watch_kernel(bool compact)
{
	const char *path = compact ? "/dev/kxo-moves" : "/dev/kxo";
	int keyboard = STDIN_FILENO;
	int device;

	/* Keys pressed in an earlier run may have changed these switches. */
	set_switch(DISPLAY, true);
	set_switch(END, false);
	device = open(path, O_RDONLY);
	if (device < 0)
		err(1, "cannot open %s", path);

	for (;;) {
		struct pollfd fds[] = { { keyboard, POLLIN, 0 }, { device, POLLIN, 0 } };
		enum key key;

		if (poll(fds, 2, -1) < 0)
			err(1, "poll");

		key = fds[0].revents ? terminal_key() : KEY_OTHER;
		if (key == KEY_NO_MORE) {
			keyboard = -1;
		} else if (key == KEY_DISPLAY) {
			set_switch(DISPLAY, !terminal_display());
			terminal_set_display(!terminal_display());
		} else if (key == KEY_QUIT) {
			set_switch(END, true);
			fputs("Quit.\n", stderr);
			break;
		}

		if (fds[1].revents && !serve_device(device, compact)) {
			fputs("The match is over.\n", stderr);
			break;
		}
	}
	close(device);
}
