// SPDX-License-Identifier: MIT
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "player.h"

static int device = -1;

void use_device(void)
{
	device = open(MYSYSCALL_DEVICE, O_RDWR);
	if (device < 0)
		err(1, "open %s, which needs root and the mysyscall patch", MYSYSCALL_DEVICE);
}

#ifndef __x86_64__
static void __attribute__((constructor)) default_to_device(void)
{
	use_device();
}
#endif

int mysyscall(void *args, size_t size)
{
	if (device >= 0)
		return ioctl(device, MYSYSCALL_IOC_PLAY(size), args) ? errno : 0;
	return syscall(MYSYSCALL_NR, args, size) ? errno : 0;
}

void pin(pid_t pid, unsigned int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(pid, sizeof(set), &set))
		err(1, "move to CPU %u", cpu);
}

unsigned int last_cpu(void)
{
	unsigned int cpu = CPU_SETSIZE - 1;
	cpu_set_t set;

	if (sched_getaffinity(0, sizeof(set), &set))
		err(1, "sched_getaffinity");
	while (!CPU_ISSET(cpu, &set))
		cpu--;
	return cpu;
}

void *shared_memory(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		err(1, "map %zu bytes", size);
	return memory;
}

static long switches_so_far(void)
{
	struct rusage usage;

	if (getrusage(RUSAGE_SELF, &usage))
		err(1, "getrusage");
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

static void play(struct player *me, pid_t parent)
{
	long before;

	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent)
		_exit(1);
	pin(0, me->args.cpu);
	if (sem_wait(&me->start))
		err(1, "sem_wait");

	before = switches_so_far();
	me->calling = true;
	me->error = mysyscall(&me->args, sizeof(me->args));
	me->switches = switches_so_far() - before;
	_exit(0);
}

static struct player *player_fork(const struct mysyscall_args *args)
{
	struct player *player = shared_memory(sizeof(*player));
	pid_t parent = getpid(), pid;

	player->args = *args;
	if (sem_init(&player->start, 1, 0))
		err(1, "sem_init");
	pid = fork();
	if (pid < 0)
		err(1, "fork");
	if (!pid)
		play(player, parent);
	player->pid = pid;
	return player;
}

void player_pair(struct player *pair[2], const struct mysyscall_args *args)
{
	pair[0] = player_fork(args);
	pair[1] = player_fork(args);
	pair[0]->args.partner = pair[1]->pid;
	pair[1]->args.partner = pair[0]->pid;
}

void player_start(struct player *player)
{
	if (sem_post(&player->start))
		err(1, "sem_post");
}

void player_wait(struct player *player)
{
	int status;

	if (waitpid(player->pid, &status, 0) < 0)
		err(1, "waitpid");
	if (WIFSIGNALED(status))
		player->signal = WTERMSIG(status);
	else if (WEXITSTATUS(status))
		errx(1, "a player failed before its call");
}
