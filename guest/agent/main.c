// SPDX-License-Identifier: MIT
/*
 * kernrig's agent. As PID 1 of a guest it speaks over a virtio port; as an
 * ordinary process, such as one behind ssh, over stdin and stdout.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "agent.h"

int main(int argc, char **argv)
{
	signal(SIGPIPE, SIG_IGN);

	/* The kernel hands init the words of its command line that it does not know. */
	if (getpid() == 1) {
		int port = boot_guest();

		route(port, port, 0);
	}

	if (argc == 2 && !strcmp(argv[1], "--tsc-khz"))
		return print_tsc_khz();

	/* Like init, inherit the daemons that a test leaves, so as to end them. */
	if (prctl(PR_SET_CHILD_SUBREAPER, 1))
		die("become a subreaper");
	/* A kernel that serves several tests has one log, which each agent takes up in turn. */
	if (argc == 3 && !strcmp(argv[1], "--log-from"))
		route(STDIN_FILENO, STDOUT_FILENO, atoll(argv[2]));
	route(STDIN_FILENO, STDOUT_FILENO, KMSG_END);
}
