/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KXO_PARAMS_H
#define KXO_PARAMS_H

/* The module's parameters, all in range. Only delay_us changes after load. */
struct kxo_params {
	unsigned int tick_us;
	unsigned int iterations;
	unsigned int depth;
	unsigned int seed;
	unsigned int games;
	unsigned int fifo_size;
	unsigned int delay_us;
};

extern struct kxo_params kxo_params;

#endif
