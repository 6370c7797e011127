// SPDX-License-Identifier: MIT
/*
 * pty-drive: runs a command on a new pseudo-terminal and plays its user.
 *
 *   pty-drive [expect TEXT | press LETTER | sh LINE]... -- COMMAND [ARG]...
 *
 * "expect" waits for TEXT, after the last match; "press" types Ctrl-LETTER; "sh"
 * runs a shell line with the command's process id in $PID. Nothing waits on a
 * clock. All that the command wrote goes to stdout, and progress to stderr. The
 * exit status is the command's, 128 plus its signal, or 125 if an action failed
 * or the command left the terminal's settings changed.
 */
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <pty.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utmp.h>

#define FAILED	125
#define CHUNK	4096

static int master;

/* The output after the last match of an "expect". */
static char unmatched[2 * CHUNK];
static size_t unmatched_size;

/* Reads more output. Returns false once the command has closed the terminal. */
static bool receive(void)
{
	char *end;
	ssize_t got;

	/* Older output has been searched already, and TEXT is shorter than a chunk. */
	if (unmatched_size > CHUNK) {
		memmove(unmatched, unmatched + unmatched_size - CHUNK, CHUNK);
		unmatched_size = CHUNK;
	}
	end = unmatched + unmatched_size;
	got = read(master, end, CHUNK);
	if (got < 0 && errno != EIO)
		err(FAILED, "cannot read the terminal");
	if (got <= 0)
		return false;
	if (fwrite(end, got, 1, stdout) != 1 || fflush(stdout))
		err(FAILED, "cannot write the transcript");
	unmatched_size += got;
	return true;
}

static void expect(const char *text)
{
	size_t size = strlen(text);
	char *found;

	if (size > CHUNK)
		errx(FAILED, "cannot wait for more than %d bytes", CHUNK);
	while (!(found = memmem(unmatched, unmatched_size, text, size)))
		if (!receive())
			errx(FAILED, "the command ended before it wrote \"%s\"", text);
	unmatched_size -= found + size - unmatched;
	memmove(unmatched, found + size, unmatched_size);
}

static void press(const char *letter)
{
	char key = *letter & 0x1f;

	if (*letter < 'A' || *letter > 'Z' || letter[1])
		errx(FAILED, "a key is one capital letter, not \"%s\"", letter);
	if (write(master, &key, 1) != 1)
		err(FAILED, "cannot type Ctrl-%s", letter);
}

static void act(const char *action, const char *argument)
{
	fprintf(stderr, "%s %s\n", action, argument);
	if (!strcmp(action, "expect"))
		expect(argument);
	else if (!strcmp(action, "press"))
		press(argument);
	else if (strcmp(action, "sh"))
		errx(FAILED, "unknown action \"%s\"; try expect, press or sh", action);
	else if (system(argument))
		errx(FAILED, "this failed: %s", argument);
}

static pid_t start(char **command, int slave)
{
	pid_t child = fork();
	char number[16];

	if (child < 0)
		err(FAILED, "fork");
	if (child == 0) {
		close(master);
		if (login_tty(slave))
			err(FAILED, "cannot take the terminal");
		execvp(command[0], command);
		err(FAILED, "cannot run %s", command[0]);
	}
	close(slave);
	snprintf(number, sizeof(number), "%d", child);
	setenv("PID", number, 1);
	return child;
}

static bool same_settings(const struct termios *a, const struct termios *b)
{
	return a->c_iflag == b->c_iflag && a->c_oflag == b->c_oflag &&
	       a->c_lflag == b->c_lflag && !memcmp(a->c_cc, b->c_cc, sizeof(a->c_cc));
}

int main(int argc, char **argv)
{
	struct termios before = { 0 }, after = { 0 };
	int dashes = 1, slave, status;
	pid_t child;

	while (dashes < argc && strcmp(argv[dashes], "--"))
		dashes += 2;
	if (dashes + 1 >= argc)
		errx(FAILED, "usage: pty-drive [expect TEXT | press LETTER | sh LINE]... -- COMMAND");

	if (openpty(&master, &slave, NULL, NULL, NULL) || tcgetattr(master, &before))
		err(FAILED, "cannot open a pseudo-terminal");
	child = start(argv + dashes + 1, slave);

	for (int i = 1; i < dashes; i += 2)
		act(argv[i], argv[i + 1]);
	fputs("wait for the command to end\n", stderr);
	while (receive())
		;

	if (waitpid(child, &status, 0) < 0 || tcgetattr(master, &after))
		err(FAILED, "cannot learn how the command ended");
	if (!same_settings(&before, &after))
		errx(FAILED, "the command did not restore the terminal's settings");
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
