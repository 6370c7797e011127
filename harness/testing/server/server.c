// SPDX-License-Identifier: GPL-2.0
/* A kernel thread that takes signals, and a user process that the kernel starts. */
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/sched/signal.h>
#include <linux/umh.h>

static struct task_struct *thread;

static int wait_for_stop(void *unused)
{
	allow_signal(SIGKILL);
	while (!kthread_should_stop() && !signal_pending(current))
		schedule_timeout_interruptible(HZ);
	WARN(sigismember(&current->signal->shared_pending.signal, SIGKILL), "killed\n");
	while (!kthread_should_stop())
		schedule_timeout_uninterruptible(1);
	return 0;
}

static int __init server_init(void)
{
	char *argv[] = { "/bin/sleep", "600", NULL }, *envp[] = { NULL };
	int error = call_usermodehelper(argv[0], argv, envp, UMH_WAIT_EXEC);

	if (error)
		return error;
	thread = kthread_run(wait_for_stop, NULL, "server");
	return PTR_ERR_OR_ZERO(thread);
}

static void __exit server_exit(void)
{
	kthread_stop(thread);
}

module_init(server_init);
module_exit(server_exit);
MODULE_DESCRIPTION("A kernel thread that allows SIGKILL");
MODULE_LICENSE("GPL");
