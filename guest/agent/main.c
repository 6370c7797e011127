// SPDX-License-Identifier: MIT
/*
 * kernrig's agent. As PID 1 of a guest, it talks to the host over a virtio port. As an ordinary
 * process, for example behind ssh, it uses stdin and stdout.
 */
#include "agent.h"

#include <malloc.h>
#include <signal.h>
#include <sys/prctl.h>

/* Growing and shrinking the heap for each request would cost page faults and TLB flushes. */
static void keep_free_memory(void)
{
#ifdef M_TRIM_THRESHOLD
	mallopt(M_TRIM_THRESHOLD, 4 << 20);
	mallopt(M_TOP_PAD, 1 << 20);
	mallopt(M_MMAP_THRESHOLD, 2 << 20);
#endif
}

int main(int argc, char **argv)
{
	if (!strcmp(program_invocation_short_name, "sudo"))
		sudo(argc, argv);
	if (getpid() != 1 && argc > 3 && !strcmp(argv[1], "--as"))
		run_as(argv + 2);

	signal(SIGPIPE, SIG_IGN);
	keep_free_memory();

	/* Init ignores its arguments, which are the kernel's unknown boot parameters. */
	if (getpid() == 1) {
		int port = boot_guest();

		route(port, port, 0);
	}

	if (argc == 2 && !strcmp(argv[1], "--tsc-khz"))
		return print_tsc_khz();

	/* Like init, adopt the daemons that a test leaves behind, in order to kill them. */
	if (prctl(PR_SET_CHILD_SUBREAPER, 1))
		die("become a subreaper");
	/* Tests that share a kernel share its log, so each agent resumes where the last stopped. */
	if (argc == 3 && !strcmp(argv[1], "--log-from"))
		route(STDIN_FILENO, STDOUT_FILENO, atoll(argv[2]));
	route(STDIN_FILENO, STDOUT_FILENO, KMSG_END);
}
