// SPDX-License-Identifier: MIT
/*
 * Lists folders such as /sys. It is faster than find(1), because it calls stat() only on request.
 */
#include "agent.h"

#include <dirent.h>
#include <fnmatch.h>
#include <limits.h>
#include <sys/stat.h>

static bool is_skipped(const struct request *request, const char *path)
{
	for_each_string(pattern, request)
		if (pattern[0] == '!' && !fnmatch(pattern + 1, path, FNM_PATHNAME))
			return true;
	return false;
}

static bool is_on_same_mount(int parent, const struct stat *node)
{
	struct stat folder;

	return parent == AT_FDCWD || (!fstat(parent, &folder) && folder.st_dev == node->st_dev);
}

static bool is_written_file(const struct stat *node)
{
	const struct timespec *time = &node->st_mtim, *start = &shared->started;

	return S_ISREG(node->st_mode) && (time->tv_sec != start->tv_sec ?
		time->tv_sec > start->tv_sec : time->tv_nsec >= start->tv_nsec);
}

/* Lists @name in the folder @parent, recursively. @path is the full path of @name. */
static void list(const struct request *request, struct buffer *listing, int parent,
		 const char *name, const char *path, mode_t mode)
{
	bool written = request->ints[0] == LIST_WRITTEN;
	char text[PATH_MAX + 16];
	_Alignas(struct dirent64) char entries[4096];
	struct dirent64 *entry;
	struct stat node;
	ssize_t size;
	int fd;

	if (written && mode && !S_ISDIR(mode) && !S_ISREG(mode))
		return;
	if (!mode || request->ints[0] != LIST_TYPES) {
		if (fstatat(parent, name, &node, AT_SYMLINK_NOFOLLOW) ||
		    (written && !is_on_same_mount(parent, &node)))
			return;
		mode = node.st_mode;
	}
	if (strlen(path) >= PATH_MAX || listing->end > MAX_BUFFER ||
	    (S_ISDIR(mode) && is_skipped(request, path)))
		return;
	if (!written || is_written_file(&node))
		buffer_add(listing, text, sprintf(text, "%o %s", mode, path) + 1);
	fd = S_ISDIR(mode) ? openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
	if (fd < 0)
		return;
	while ((size = getdents64(fd, entries, sizeof(entries))) > 0) {
		for (char *next = entries; next < entries + size; next += entry->d_reclen) {
			entry = (struct dirent64 *)next;
			if (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, ".."))
				continue;
			snprintf(text, sizeof(text), "%s/%s", path, entry->d_name);
			list(request, listing, fd, entry->d_name, text, DTTOIF(entry->d_type));
		}
	}
	close(fd);
}

/* Returns 1 if the listing is complete. */
int64_t handle_list(const struct request *request, struct reply *reply)
{
	for_each_string(path, request)
		if (path[0] == '/')
			list(request, &reply->data, AT_FDCWD, path, path, 0);
	return reply->data.end <= MAX_BUFFER;
}
