// SPDX-License-Identifier: MIT
/* Runs a command under a scheduling policy, as chrt does, which Debian's busybox lacks. */
#define _GNU_SOURCE
#include "task.h"

int main(int argc, char **argv)
{
	if (argc < 4)
		errx(2, "usage: with-policy POLICY PRIORITY COMMAND...");
	set_policy(0, argv[1], argv[2]);
	execvp(argv[3], argv + 3);
	err(127, "%s", argv[3]);
}
