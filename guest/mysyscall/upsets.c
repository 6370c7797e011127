// SPDX-License-Identifier: MIT
/*
 * Disrupts a game of mysyscall in the named way, and prints how it ended for each player.
 *
 * This process shares the players' CPU at a higher priority. The game therefore pauses while this
 * process acts, and cannot finish first however the host schedules the virtual CPUs.
 */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "player.h"

#define SHORT_GAME 20

/* The host is the player that calls first. */
static struct player *host, *guest;
static unsigned int cpu;

static const char *answer(int error)
{
	return error ? strerrorname_np(error) : "ok";
}

static struct mysyscall_args game_of(uint32_t rounds)
{
	return (struct mysyscall_args){
		.cpu = cpu, .rounds = rounds, .timeout_ms = MYSYSCALL_MAX_TIMEOUT_MS,
	};
}

static void new_pair(uint32_t rounds)
{
	struct mysyscall_args args = game_of(rounds);
	struct player *pair[2];

	player_pair(pair, &args);
	host = pair[0];
	guest = pair[1];
}

/* Returns the value of a line of /proc/PID/status, which is valid until the next call. */
static const char *status_of(const struct player *player, const char *key)
{
	static char text[8192];
	char path[32], *line;
	ssize_t length;
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/status", player->pid);
	fd = open(path, O_RDONLY);
	length = fd < 0 ? -1 : read(fd, text, sizeof(text) - 1);
	if (length < 0)
		err(1, "%s", path);
	close(fd);
	text[length] = '\0';
	if (strstr(text, "\nState:\tZ"))
		errx(1, "a player returned too early: %s", answer(player->error));
	line = strstr(text, key);
	if (!line)
		errx(1, "%s has no %s", path, key);
	return line + strlen(key);
}

/* The kernel sends no event for either state, so these two functions poll and yield the CPU. */
static void seat_host(uint32_t rounds)
{
	new_pair(rounds);
	player_start(host);
	while (*status_of(host, "\nState:\t") != 'S' || !host->calling)
		usleep(2000);
}

static void start_long_game(void)
{
	seat_host(MYSYSCALL_MAX_ROUNDS);
	player_start(guest);
	while (atol(status_of(guest, "\nvoluntary_ctxt_switches:")) < 50)
		usleep(2000);
}

static void report(const char *name, struct player *player)
{
	player_wait(player);
	if (player->signal)
		printf("%s: SIG%s\n", name, sigabbrev_np(player->signal));
	else
		printf("%s: %s\n", name, answer(player->error));
}

static void report_both(void)
{
	report("host", host);
	report("guest", guest);
}

static void send_signal(const struct player *player, int signal)
{
	if (kill(player->pid, signal))
		err(1, "kill");
}

static void intrude(void)
{
	struct mysyscall_args args = game_of(host->args.rounds);

	args.partner = host->pid;
	printf("intruder: %s\n", answer(mysyscall(&args, sizeof(args))));
}

static void kill_waiting(void)
{
	seat_host(SHORT_GAME);
	send_signal(host, SIGKILL);
	send_signal(guest, SIGKILL);
	player_wait(guest);
	report("host", host);
}

static void kill_host(void)
{
	start_long_game();
	send_signal(host, SIGKILL);
	report_both();
}

static void kill_guest(void)
{
	start_long_game();
	send_signal(guest, SIGKILL);
	report_both();
}

static void do_nothing(int signal)
{
	(void)signal;
}

static void handled_signal(void)
{
	struct sigaction action = { .sa_handler = do_nothing, .sa_flags = SA_RESTART };

	if (sigaction(SIGUSR1, &action, NULL))
		err(1, "sigaction");
	start_long_game();
	send_signal(guest, SIGUSR1);
	report_both();
}

static void time_out(void)
{
	seat_host(MYSYSCALL_MAX_ROUNDS);
	guest->args.timeout_ms = 20;
	player_start(guest);
	report_both();
}

static void intrude_before(void)
{
	seat_host(SHORT_GAME);
	intrude();
	player_start(guest);
	report_both();
}

static void intrude_during(void)
{
	start_long_game();
	intrude();
	send_signal(host, SIGKILL);
	report_both();
}

static void disagree(void)
{
	seat_host(SHORT_GAME);
	guest->args.rounds++;
	player_start(guest);
	report("guest", guest);
	send_signal(host, SIGKILL);
	report("host", host);
}

static void bad_buffer(void)
{
	seat_host(SHORT_GAME);
	guest->args.samples = 8;
	player_start(guest);
	report_both();
}

static void migrate(void)
{
	start_long_game();
	pin(guest->pid, 0);
	report_both();
}

static void set_online(bool online)
{
	char path[64];
	int fd;

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%u/online", cpu);
	fd = open(path, O_WRONLY);
	if (fd < 0 || write(fd, online ? "1" : "0", 1) != 1)
		err(1, "%s", path);
	close(fd);
}

static void unplug(void)
{
	start_long_game();
	set_online(false);
	report_both();
	intrude();
	set_online(true);
}

/* A game without the probe runs only if both seats are free, and detects a probe left enabled. */
static void report_aftermath(void)
{
	new_pair(SHORT_GAME);
	host->args.flags = MYSYSCALL_NO_PROBE;
	guest->args.flags = MYSYSCALL_NO_PROBE;
	player_start(host);
	player_start(guest);
	player_wait(host);
	player_wait(guest);
	if (host->error || guest->error || host->signal || guest->signal)
		errx(1, "the next game failed: %s, %s", answer(host->error), answer(guest->error));
	printf("afterwards: probe %s\n", host->args.switches ? "on" : "off");
}

static const struct {
	const char *name;
	void (*run)(void);
} upsets[] = {
	{ "kill-waiting", kill_waiting },
	{ "kill-host", kill_host },
	{ "kill-guest", kill_guest },
	{ "handled-signal", handled_signal },
	{ "time-out", time_out },
	{ "intrude-before", intrude_before },
	{ "intrude-during", intrude_during },
	{ "disagree", disagree },
	{ "bad-buffer", bad_buffer },
	{ "migrate", migrate },
	{ "unplug", unplug },
};

int main(int argc, char **argv)
{
	cpu = last_cpu();
	if (!cpu)
		errx(1, "needs two CPUs");
	pin(0, cpu);
	if (sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &(struct sched_param){ 1 }))
		err(1, "switch to SCHED_FIFO");
	setlinebuf(stdout);

	for (size_t i = 0; argc == 2 && i < sizeof(upsets) / sizeof(*upsets); i++) {
		if (!strcmp(argv[1], upsets[i].name)) {
			upsets[i].run();
			report_aftermath();
			return 0;
		}
	}
	errx(2, "usage: mysyscall-upsets UPSET; upsets.c lists them");
}
