// SPDX-License-Identifier: MIT
/* What runs on the machine, from /proc. */
#define _GNU_SOURCE
#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent.h"

#define STAT_PARENT	4
#define STAT_FLAGS	9
#define PF_KTHREAD	0x00200000
/* When process numbers wrap around, the kernel starts again from this one. */
#define RESERVED_PIDS	300

/* As init: no process of a test has a number up to this one. */
static pid_t last_boot_pid;

/* The next entry of /proc or /proc/PID/task that is a number, or 0. */
static pid_t next_id(DIR *folder)
{
	struct dirent *entry;

	while (folder && (entry = readdir(folder)))
		if (atoi(entry->d_name) > 0)
			return atoi(entry->d_name);
	return 0;
}

/* The number in a field of /proc/PID/stat, counted from 1 as in proc(5); 0 if the task is gone. */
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

/* A runner has processes of its own, which are neither the agent's descendants nor kthreadd's. */
static bool is_bystander(pid_t pid)
{
	if (getpid() == 1)
		return false;
	while (pid > 2 && pid != getpid())
		pid = parent_of(pid);
	return pid < 2;
}

/* The lane that a task is, or whose command it is a part of; else -1. */
static int lane_of(pid_t tid, pid_t session)
{
	for (int i = 0; i < NR_LANES; i++)
		if (shared->lanes[i].tid == tid || (session > 0 && shared->lanes[i].shell == session))
			return i;
	return -1;
}

/* Outside any session, and not ours: the kernel started it. */
static bool is_kernels(pid_t pid, pid_t session)
{
	for (int i = 0; i < NR_LANES; i++)
		if (shared->lanes[i].pid == pid)
			return false;
	return !session;
}

/*
 * A record is four strings: "lane serving pid is-agent", and the task's stat, status
 * and stack. A brief one leaves the last two empty, which are the slow ones.
 */
static void describe(struct buffer *records, pid_t pid, pid_t tid, int lane, bool brief)
{
	static const char *const files[] = { "stat", "status", "stack" };
	char head[48];

	snprintf(head, sizeof(head), "%d %u %d %d", lane,
		 lane < 0 ? 0 : shared->lanes[lane].serving, pid, pid == getpid());
	buffer_add(records, head, strlen(head) + 1);
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		if (!i || !brief)
			buffer_read_file(records, "/proc/%d/task/%d/%s", pid, tid, files[i]);
		buffer_add(records, "", 1);
	}
}

/* Returns how many tasks are runnable on the whole machine, the router among them. */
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

		if (wanted >= 0 && wanted < NR_LANES && shared->lanes[wanted].pid != pid &&
		    lane_of(pid, session) != wanted)
			continue;
		if (is_bystander(pid))
			continue;
		if (is_kernels(pid, session)) {
			describe(&reply->data, pid, pid, -1, true);
			continue;
		}
		snprintf(path, sizeof(path), "/proc/%d/task", pid);
		threads = opendir(path);
		while ((tid = next_id(threads)) && reply->data.end < MAX_BUFFER / 2)
			if (wanted < 0 || lane_of(tid, session) == wanted)
				describe(&reply->data, pid, tid, lane_of(tid, session), false);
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

/* For init, before any test. The walk also fills the kernel's cache of /proc for the later ones. */
void note_boot_tasks(void)
{
	DIR *processes = opendir("/proc");
	pid_t pid;

	if (!processes)
		die("/proc");
	while ((pid = next_id(processes)) && pid < RESERVED_PIDS)
		last_boot_pid = pid;
	closedir(processes);
}

/*
 * Init ends every user process, those that the kernel started included. It cannot use kill(-1),
 * which also reaches a kernel thread that allows SIGKILL, as in-kernel servers do. Any other
 * agent ends only its own children; theirs come to it as they die.
 */
static bool is_to_be_killed(pid_t pid)
{
	if (getpid() != 1)
		return parent_of(pid) == getpid();
	if (pid <= last_boot_pid)
		return false;
	/* Reading a stat file is slow, so that comes last. */
	return !is_kernels(pid, getsid(pid)) || !(stat_field(pid, STAT_FLAGS) & PF_KTHREAD);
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
