// SPDX-License-Identifier: MIT
/* The device's settings by name, and its ioctls as functions. */
#include <err.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>

#include "fib.h"

const char *const mode_names[] = { "classic", "by-count", "cursor", "limbs", "decimal", NULL };
const char *const algorithm_names[] = { "iterate", "double", "clz", NULL };
const char *const multiplier_names[] = { "auto", "schoolbook", "karatsuba", "ssa", NULL };
static const char *const switch_names[] = { "off", "on", NULL };

int open_device(void)
{
	int fd = open("/dev/fibonacci", O_RDWR);

	if (fd < 0)
		err(1, "cannot open /dev/fibonacci");
	return fd;
}

void apply_settings(struct client *client)
{
	if (ioctl(client->fd, FIB_IOC_SET, &client->settings))
		err(1, "the driver refuses these settings");
}

static unsigned int choice(const char *name, const char *value, const char *const *choices)
{
	for (unsigned int i = 0; choices[i]; i++)
		if (!strcmp(choices[i], value))
			return i;
	errx(2, "%s cannot be \"%s\"", name, value);
}

static uint32_t positive(const char *name, const char *value)
{
	uint64_t number = parse_number(value);

	if (!number || number > UINT32_MAX)
		errx(2, "%s cannot be %s", name, value);
	return number;
}

void set_option(struct client *client, const char *name, const char *value)
{
	struct fib_settings *settings = &client->settings;

	if (!strcmp(name, "mode"))
		settings->mode = choice(name, value, mode_names);
	else if (!strcmp(name, "algorithm"))
		settings->algorithm = choice(name, value, algorithm_names);
	else if (!strcmp(name, "multiplier"))
		settings->multiplier = choice(name, value, multiplier_names);
	else if (!strcmp(name, "karatsuba_threshold"))
		settings->karatsuba_threshold = positive(name, value);
	else if (!strcmp(name, "ssa_threshold"))
		settings->ssa_threshold = positive(name, value);
	else if (!strcmp(name, "decimal_threshold"))
		settings->decimal_threshold = positive(name, value);
	else if (!strcmp(name, "rounds"))
		client->rounds = positive(name, value);
	else if (!strcmp(name, "mlock"))
		client->mlock = choice(name, value, switch_names);
	else if (!strcmp(name, "faults"))
		client->faults = choice(name, value, switch_names);
	else
		errx(2, "there is no setting \"%s\"", name);
	apply_settings(client);
}

bool is_big(const struct client *client)
{
	return client->settings.mode == FIB_LIMBS || client->settings.mode == FIB_DECIMAL;
}

/* The count for a read of F(k): the buffer size, or in FIB_BY_COUNT mode the algorithm's number. */
size_t read_count(const struct client *client, uint64_t k)
{
	if (client->settings.mode == FIB_BY_COUNT)
		return client->settings.algorithm + 1;
	/* Past the limit the driver returns an error, and needs no buffer. */
	return is_big(client) && k <= FIB_BIG_MAX_K ? FIB_READ_SIZE(k) : 1;
}

long multiply(int fd, const uint64_t *a, size_t an, const uint64_t *b, size_t bn, void *product)
{
	struct fib_multiply request = { (uintptr_t)a, an, (uintptr_t)b, bn, (uintptr_t)product };

	return ioctl(fd, FIB_IOC_MULTIPLY, &request);
}

long to_decimal(int fd, const uint64_t *a, size_t n, void *digits, size_t size)
{
	struct fib_decimal request = { (uintptr_t)a, n, (uintptr_t)digits, size };

	return ioctl(fd, FIB_IOC_DECIMAL, &request);
}
