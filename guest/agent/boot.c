// SPDX-License-Identifier: MIT
/* The agent's duties as init. */
#include "agent.h"

#include <dirent.h>
#include <limits.h>
#include <linux/random.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

static void mount_on(const char *path, const char *type, bool required)
{
	mkdir(path, 0755);
	if (mount(type, path, type, 0, NULL) && required)
		die(path);
}

static int is_module(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

/* Loads the virtio port's drivers, if they are modules, in the order of their file names. */
static void load_boot_modules(void)
{
	struct dirent **entries;
	int count = scandir("/boot-modules", &entries, is_module, alphasort);

	if (count < 0)
		return;
	for (int i = 0; i < count; i++) {
		char path[PATH_MAX];
		int fd;

		snprintf(path, sizeof(path), "/boot-modules/%s", entries[i]->d_name);
		fd = open(path, O_RDONLY | O_CLOEXEC);
		if (fd < 0 || syscall(SYS_finit_module, fd, "", 0))
			die(path);
		close(fd);
		unlink(path);
		free(entries[i]);
	}
	free(entries);
	rmdir("/boot-modules");
}

/* The port's node appears shortly after init starts, and its number depends on the device. */
static int open_port(void)
{
	for (;;) {
		DIR *dev = opendir("/dev");
		struct dirent *entry;
		int port = -1;

		if (!dev)
			die("/dev");
		while (port < 0 && (entry = readdir(dev))) {
			if (strncmp(entry->d_name, "vport", 5))
				continue;
			port = openat(dirfd(dev), entry->d_name, O_RDWR | O_CLOEXEC);
			if (port >= 0)
				unlinkat(dirfd(dev), entry->d_name, 0);
		}
		closedir(dev);
		if (port >= 0)
			return port;
		usleep(2000);
	}
}

/* Logs fatal signals. The log is the only trace of a crash whose status a shell has dropped. */
static void log_crashes(void)
{
	int fd = open("/proc/sys/kernel/print-fatal-signals", O_WRONLY | O_CLOEXEC);

	if (fd < 0 || write(fd, "1", 1) != 1)
		die("set kernel.print-fatal-signals");
	close(fd);
}

/* A kernel without CONFIG_INET has no such socket. The kernel gives the device its addresses. */
static void start_loopback(void)
{
	struct ifreq device = { .ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK };
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return;
	if (ioctl(fd, SIOCSIFFLAGS, &device) || sethostname("localhost", strlen("localhost")))
		die("bring up the loopback device");
	close(fd);
}

int boot_guest(void)
{
	mount_on("/dev", "devtmpfs", true);
	mount_on("/proc", "proc", true);
	mount_on("/sys", "sysfs", true);
	mount_on("/dev/pts", "devpts", false);
	mount_on("/dev/shm", "tmpfs", false);
	mount_on("/sys/kernel/debug", "debugfs", false);
	mount_on("/sys/kernel/tracing", "tracefs", false);

	/* Only the kernel may write to the console, whose text is evidence if the guest dies. */
	unlink("/dev/console");
#ifdef __aarch64__
	unlink("/dev/ttyAMA0");
#else
	unlink("/dev/ttyS0");
#endif

	if (symlink("/proc/self/fd", "/dev/fd") || symlink("fd/0", "/dev/stdin") ||
	    symlink("fd/1", "/dev/stdout") || symlink("fd/2", "/dev/stderr"))
		die("link /dev/fd");
	if (chdir("/tmp"))
		die("enter /tmp");
	log_crashes();
	start_loopback();
	load_boot_modules();
	note_spared_tasks(true);
	return open_port();
}

/* Sets the clock and reseeds the RNG, which are the same in all guests restored from a snapshot. */
void refresh_guest(int64_t now_ns, const char *entropy, size_t size)
{
	struct timespec now = { now_ns / 1000000000, now_ns % 1000000000 };
	struct rand_pool_info *pool = malloc(sizeof(*pool) + size);
	int random = open("/dev/urandom", O_WRONLY | O_CLOEXEC);

	if (clock_settime(CLOCK_REALTIME, &now))
		die("set the clock");
	if (!pool || random < 0)
		die("open /dev/urandom");
	pool->entropy_count = size * 8;
	pool->buf_size = size;
	memcpy(pool->buf, entropy, size);
	if (ioctl(random, RNDADDENTROPY, pool) || ioctl(random, RNDRESEEDCRNG))
		die("add entropy");
	close(random);
	free(pool);
}
