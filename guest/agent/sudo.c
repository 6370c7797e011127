// SPDX-License-Identifier: MIT
/*
 * Runs a command as another user. This is the guest's sudo, which asks for no password and keeps
 * the environment. The host makes the agent set-user-ID only for a suite that has a user.
 */
#include "agent.h"

#include <getopt.h>
#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>

#define MAX_GROUPS	256

static _Noreturn void fail(const char *what, const char *why)
{
	fprintf(stderr, "sudo: %s: %s\n", what, why);
	exit(1);
}

/* Finds a user by name or by "#uid". A static program cannot use getpwnam(), which needs NSS. */
static struct passwd *find_user(const char *name)
{
	FILE *file = fopen("/etc/passwd", "re");
	struct passwd *user;

	if (!file)
		fail("/etc/passwd", strerror(errno));
	while ((user = fgetpwent(file)))
		if (name[0] == '#' ? user->pw_uid == strtoul(name + 1, NULL, 10) :
				     !strcmp(user->pw_name, name))
			break;
	fclose(file);
	if (!user)
		fail(name, "unknown user");
	return user;
}

static int join_groups(const struct passwd *user)
{
	gid_t groups[MAX_GROUPS] = { user->pw_gid };
	FILE *file = fopen("/etc/group", "re");
	struct group *group;
	size_t count = 1;

	while (file && (group = fgetgrent(file)))
		for (char **member = group->gr_mem; *member && count < MAX_GROUPS; member++)
			if (!strcmp(*member, user->pw_name))
				groups[count++] = group->gr_gid;
	if (file)
		fclose(file);
	return setgroups(count, groups);
}

static void become(const char *name)
{
	const struct passwd *user = find_user(name);
	struct stat stream;

	/* Opening /dev/stdout checks the permissions of the pipe behind it, which root has made. */
	for (int fd = STDIN_FILENO; user->pw_uid && fd <= STDERR_FILENO; fd++)
		if (!fstat(fd, &stream) && S_ISFIFO(stream.st_mode))
			fchmod(fd, 0666);
	if (join_groups(user) || setgid(user->pw_gid) || setuid(user->pw_uid))
		fail(name, strerror(errno));
	setenv("HOME", user->pw_dir, 1);
	setenv("USER", user->pw_name, 1);
	setenv("LOGNAME", user->pw_name, 1);
}

/* Sets the leading NAME=value words as variables, and returns the words after them. */
static char **take_variables(char **words)
{
	while (*words && (*words)[strcspn(*words, "=/")] == '=')
		putenv(*words++);
	return words;
}

static _Noreturn void execute(char **words)
{
	execvp(words[0], words);
	fail(words[0], errno == ENOENT ? "command not found" : strerror(errno));
}

/* @words are a user, any NAME=value words and a command. */
_Noreturn void run_as(char **words)
{
	become(words[0]);
	execute(take_variables(words + 1));
}

static void set_number(const char *name, unsigned int value)
{
	char text[16];

	snprintf(text, sizeof(text), "%u", value);
	setenv(name, text, 1);
}

static void note_caller(void)
{
	char name[16];

	snprintf(name, sizeof(name), "#%u", getuid());
	setenv("SUDO_USER", find_user(name)->pw_name, 1);
	set_number("SUDO_UID", getuid());
	set_number("SUDO_GID", getgid());
}

_Noreturn void sudo(int argc, char **argv)
{
	static const struct option options[] = {
		{ "user", required_argument, NULL, 'u' },
		{ "preserve-env", optional_argument, NULL, 'E' },
		{ "set-home", no_argument, NULL, 'H' },
		{ "non-interactive", no_argument, NULL, 'n' },
		{ "stdin", no_argument, NULL, 'S' },
		{ "validate", no_argument, NULL, 'v' },
		{ "shell", no_argument, NULL, 's' },
		{ "login", no_argument, NULL, 'i' },
		{ 0 },
	};
	char *shell[] = { access("/bin/bash", X_OK) ? "/bin/sh" : "/bin/bash", NULL };
	bool wants_shell = false, needs_command = true;
	const char *user = "root";
	char **command;
	int option;

	while ((option = getopt_long(argc, argv, "+u:EHnSvkKsi", options, NULL)) != -1) {
		if (option == '?')
			fail("usage", "sudo [-EHnSvkKsi] [-u USER] [NAME=VALUE...] COMMAND...");
		if (option == 'u')
			user = optarg;
		if (strchr("si", option))
			wants_shell = true;
		if (strchr("vkK", option))
			needs_command = false;
	}
	note_caller();
	become(user);
	command = take_variables(argv + optind);
	if (*command || wants_shell)
		execute(*command ? command : shell);
	if (needs_command)
		fail("usage", "name a command");
	exit(0);
}
