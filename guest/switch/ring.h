/* SPDX-License-Identifier: MIT */
/* Tasks that pass a token round a ring of pipes. The caller is the first of them. */
#ifndef SWITCH_RING_H
#define SWITCH_RING_H

#include <stdbool.h>
#include <stddef.h>

#define RING_MAX_TASKS 256

/* Start the other tasks. Each reads its own working set of that many bytes at every pass. */
void ring_start(unsigned int tasks, bool threads, size_t bytes);

/* Send the token all the way round, laps times. */
void ring_run(unsigned int laps);

/* Do the work of as many passes in the calling task alone, which takes no switch. */
void ring_run_alone(unsigned int laps);

/* End the other tasks, and wait for them. */
void ring_stop(void);

#endif
