// SPDX-License-Identifier: MIT
/* Lists and kills tasks, using /proc. */
#include "agent.h"

#include <dirent.h>
#include <signal.h>

#define STAT_PARENT	4
#define STAT_FLAGS	9
#define PF_KTHREAD	0x00200000
/* When PIDs wrap around, the kernel starts again from this one. */
#define RESERVED_PIDS	300

/* The tasks that init need not look at again, by their PIDs, which are never reused. */
static bool spared[RESERVED_PIDS];

/* Returns the next numeric entry of /proc or /proc/PID/task, or 0. */
static pid_t next_id(DIR *folder)
{
	struct dirent *entry;

	while (folder && (entry = readdir(folder)))
		if (atoi(entry->d_name) > 0)
			return atoi(entry->d_name);
	return 0;
}

/* Returns a field of /proc/PID/stat, numbered from 1 as in proc(5), or 0 if the task is gone. */
static unsigned long stat_field(pid_t pid, int field)
{
	struct buffer stat = { 0 };
	unsigned long value;
	char *next;

	buffer_read_file(&stat, "/proc/%d/stat", pid);
	buffer_add(&stat, "", 1);
	/* The second field is the name, which may hold any character. */
	next = strrchr(stat.bytes, ')');
	for (int i = 2; next && i < field; i++)
		next = strchr(next + 1, ' ');
	value = next ? strtoul(next, NULL, 10) : 0;
	free(stat.bytes);
	return value;
}

static pid_t parent_of(pid_t pid)
{
	return stat_field(pid, STAT_PARENT);
}

/* A runner's own processes descend from neither the agent nor kthreadd. */
static bool belongs_to_runner(pid_t pid)
{
	if (getpid() == 1)
		return false;
	while (pid > 2 && pid != getpid())
		pid = parent_of(pid);
	return pid < 2;
}

/* Returns the worker that is this task or started its command, or -1. */
static int worker_of(pid_t tid, pid_t session)
{
	for (int i = 0; i < NR_WORKERS; i++)
		if (shared->workers[i].tid == tid ||
		    (session > 0 && shared->workers[i].shell == session))
			return i;
	return -1;
}

/* A process that has no session and is not a worker was started by the kernel. */
static bool started_by_kernel(pid_t pid, pid_t session)
{
	for (int i = 0; i < NR_WORKERS; i++)
		if (shared->workers[i].pid == pid)
			return false;
	return !session;
}

/*
 * Adds a record of four strings: "worker serving pid is-agent", and the task's stat, status and
 * stack. A @brief record leaves the last two empty, because they are slow to read.
 */
static void describe(struct buffer *records, pid_t pid, pid_t tid, int worker, bool brief)
{
	static const char *const files[] = { "stat", "status", "stack" };
	char head[48];

	snprintf(head, sizeof(head), "%d %u %d %d", worker,
		 worker < 0 ? 0 : shared->workers[worker].serving, pid, pid == getpid());
	buffer_add(records, head, strlen(head) + 1);
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		if (!i || !brief)
			buffer_read_file(records, "/proc/%d/task/%d/%s", pid, tid, files[i]);
		buffer_add(records, "", 1);
	}
}

/* Returns the number of runnable tasks on the machine, including the router. */
int64_t handle_tasks(const struct request *request, struct reply *reply)
{
	int64_t wanted = request->ints[0];
	struct buffer load = { 0 };
	DIR *processes = opendir("/proc");
	int runnable = 0;
	pid_t pid, tid;

	while ((pid = next_id(processes)) && reply->data.end < MAX_BUFFER / 2) {
		pid_t session = getsid(pid);
		char path[32];
		DIR *threads;

		if (wanted >= 0 && wanted < NR_WORKERS && shared->workers[wanted].pid != pid &&
		    worker_of(pid, session) != wanted)
			continue;
		if (belongs_to_runner(pid))
			continue;
		if (started_by_kernel(pid, session)) {
			describe(&reply->data, pid, pid, -1, true);
			continue;
		}
		snprintf(path, sizeof(path), "/proc/%d/task", pid);
		threads = opendir(path);
		while ((tid = next_id(threads)) && reply->data.end < MAX_BUFFER / 2)
			if (wanted < 0 || worker_of(tid, session) == wanted)
				describe(&reply->data, pid, tid, worker_of(tid, session), false);
		if (threads)
			closedir(threads);
	}
	if (processes)
		closedir(processes);

	buffer_read_file(&load, "/proc/loadavg");
	buffer_add(&load, "", 1);
	if (sscanf(load.bytes, "%*s %*s %*s %d", &runnable) != 1)
		runnable = 0;
	free(load.bytes);
	return runnable;
}

/* Reading a stat file is slow, so that comes last. */
static bool is_kernel_thread(pid_t pid)
{
	return started_by_kernel(pid, getsid(pid)) && stat_field(pid, STAT_FLAGS) & PF_KTHREAD;
}

/*
 * Notes the tasks that init never kills: all that exist at boot, and the kernel's later threads.
 * The walk also warms the kernel's cache of /proc.
 */
void note_spared_tasks(bool at_boot)
{
	DIR *processes = opendir("/proc");
	pid_t pid;

	while ((pid = next_id(processes)) && pid < RESERVED_PIDS)
		spared[pid] = spared[pid] || at_boot || is_kernel_thread(pid);
	if (processes)
		closedir(processes);
}

/*
 * Init kills every user process, including those that the kernel started. It cannot use kill(-1),
 * which also reaches kernel threads that allow SIGKILL, as in-kernel servers do. An agent that is
 * not init kills only its children, and adopts their children as they die.
 */
static bool is_to_be_killed(pid_t pid)
{
	if (getpid() != 1)
		return parent_of(pid) == getpid();
	return !(pid < RESERVED_PIDS && spared[pid]) && !is_kernel_thread(pid);
}

void kill_descendants(void)
{
	DIR *processes = opendir("/proc");
	pid_t pid;

	if (!processes)
		die("/proc");
	while ((pid = next_id(processes)))
		if (is_to_be_killed(pid))
			kill(pid, SIGKILL);
	closedir(processes);
}
