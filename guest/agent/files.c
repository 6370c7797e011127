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

int64_t close_and_return(int fd, int64_t result)
{
	int error = errno;

	close(fd);
	errno = error;
	return result;
}

/* Returns the descriptor of a new file, or 0 for a new folder or link. */
static int create(const char *path, int flags, mode_t mode, const char *target)
{
	if (S_ISDIR(mode))
		return mkdir(path, mode & ALLPERMS);
	if (S_ISLNK(mode))
		return symlink(target, path);
	return open(path, flags | O_EXCL, mode);
}

/* Replaces a file or a link, unless @flags has O_EXCL. A device or a file of /sys is opened. */
static int replace(char *path, int flags, mode_t mode, const char *target)
{
	int result = create(path, flags, mode, target);
	struct stat old;

	if (result < 0 && errno == ENOENT) {
		make_parents(path);
		result = create(path, flags, mode, target);
	}
	if (result >= 0 || errno != EEXIST || (flags & O_EXCL))
		return result;
	if (S_ISDIR(mode))
		return !stat(path, &old) && S_ISDIR(old.st_mode) ? 0 : -1;
	if (!lstat(path, &old) && (S_ISREG(old.st_mode) || S_ISLNK(old.st_mode)) && !unlink(path))
		return create(path, flags, mode, target);
	return S_ISLNK(mode) ? -1 : open(path, flags, mode);
}

int64_t handle_put(const struct request *request, struct reply *reply)
{
	int flags = request->ints[0] | O_WRONLY | O_CLOEXEC;
	char *content = next_string(request, request->data);
	char *end = request->data + request->header.size;
	mode_t mode = request->ints[1];
	int fd = flags & O_CREAT ? replace(request->data, flags, mode, content) :
				   open(request->data, flags);

	if (fd < 0 || S_ISDIR(mode) || S_ISLNK(mode))
		return fd;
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

/* Lists a module's code and variables, so that the host can resolve addresses after an unload. */
static void list_sections(const char *module, struct buffer *list)
{
	char path[PATH_MAX];
	struct dirent *entry;
	DIR *sections;

	snprintf(path, sizeof(path), "/sys/module/%s/sections", module);
	sections = opendir(path);
	if (!sections)
		return;
	while ((entry = readdir(sections))) {
		if (!strstr(entry->d_name, "text") && strcmp(entry->d_name, ".data") &&
		    strcmp(entry->d_name, ".bss"))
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
		list_sections(request->data, &reply->data);
	return close_and_return(fd, result);
}

int64_t handle_unload(const struct request *request, struct reply *reply)
{
	return syscall(SYS_delete_module, request->data, O_NONBLOCK);
}
