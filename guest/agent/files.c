// SPDX-License-Identifier: MIT
/* The agent handles files and modules itself, because fork and exec are slow under emulation. */
#include "agent.h"

#include <dirent.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/syscall.h>

/* Returns the string after @string in a request's data, or an empty string at the end. */
static char *next_string(const struct request *request, char *string)
{
	char *end = string + strlen(string);

	return end < request->data + request->header.size ? end + 1 : end;
}

static void make_parents(char *path)
{
	for (char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		mkdir(path, 0755);
		*slash = '/';
	}
}

static int64_t close_and_return(int fd, int64_t result)
{
	int error = errno;

	close(fd);
	errno = error;
	return result;
}

int64_t handle_put(const struct request *request, struct reply *reply)
{
	int flags = request->ints[0] | O_WRONLY | O_CLOEXEC;
	char *content = next_string(request, request->data);
	char *end = request->data + request->header.size;
	int fd = open(request->data, flags, (mode_t)request->ints[1]);

	if (fd < 0 && errno == ENOENT && (flags & O_CREAT)) {
		make_parents(request->data);
		fd = open(request->data, flags, (mode_t)request->ints[1]);
	}
	if (fd < 0)
		return -1;
	while (content < end) {
		ssize_t written = write(fd, content, end - content);

		if (!written)
			errno = EIO;
		if (written <= 0)
			return close_and_return(fd, -1);
		content += written;
	}
	return close(fd);
}

int64_t handle_get(const struct request *request, struct reply *reply)
{
	return buffer_read_file(&reply->data, "%s", request->data);
}

/* Lists a module's code sections, which the host needs to resolve addresses after an unload. */
static void list_code_sections(const char *module, struct buffer *list)
{
	char path[PATH_MAX];
	struct dirent *entry;
	DIR *sections;

	snprintf(path, sizeof(path), "/sys/module/%s/sections", module);
	sections = opendir(path);
	if (!sections)
		return;
	while ((entry = readdir(sections))) {
		if (!strstr(entry->d_name, "text"))
			continue;
		buffer_add(list, entry->d_name, strlen(entry->d_name));
		buffer_add(list, " ", 1);
		if (buffer_read_file(list, "%s/%s", path, entry->d_name))
			buffer_add(list, "\n", 1);
	}
	closedir(sections);
}

int64_t handle_load(const struct request *request, struct reply *reply)
{
	char *path = next_string(request, request->data);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	int64_t result;

	if (fd < 0)
		return -1;
	result = syscall(SYS_finit_module, fd, next_string(request, path), 0);
	if (result >= 0)
		list_code_sections(request->data, &reply->data);
	return close_and_return(fd, result);
}

int64_t handle_unload(const struct request *request, struct reply *reply)
{
	return syscall(SYS_delete_module, request->data, O_NONBLOCK);
}
