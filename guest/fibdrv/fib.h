/* SPDX-License-Identifier: MIT */
#ifndef FIB_H
#define FIB_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "../../kmod/fibdrv/fibdrv.h"

#define ARRAY_SIZE(a)	(sizeof(a) / sizeof((a)[0]))

/* The open device, and the settings from the arguments so far. */
struct client {
	int fd;
	struct fib_settings settings;
	unsigned int rounds;
	bool mlock;
	bool faults;
};

/* A command. It is called for each of its arguments, or each number of a list. */
typedef void word_fn(struct client *client, const char *word);
typedef void number_fn(struct client *client, uint64_t number);

/* device.c */
extern const char *const mode_names[], *const algorithm_names[], *const multiplier_names[];
int open_device(void);
void apply_settings(struct client *client);
void set_option(struct client *client, const char *name, const char *value);
bool is_big(const struct client *client);
size_t read_count(const struct client *client, uint64_t k);
long multiply(int fd, const uint64_t *a, size_t an, const uint64_t *b, size_t bn, void *product);
long to_decimal(int fd, const uint64_t *a, size_t n, void *digits, size_t size);

/* numbers.c */
void *allocate(size_t size);
uint64_t parse_number(const char *text);
void parse_lengths(const char *word, size_t *an, size_t *bn);
uint64_t next_random(uint64_t *state);
void visit_list(struct client *client, const char *list, number_fn *visit);
void print_limbs(const uint64_t *limbs, size_t n);

number_fn print_value, print_decimals, probe_buffers, probe_faults;
word_fn print_products, measure, race, probe_kill, probe_ioctls;

#endif
