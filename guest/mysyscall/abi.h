/* SPDX-License-Identifier: MIT */
/* The interface of kernel-configs/patches/mysyscall.patch, which the host's headers lack. */
#ifndef MYSYSCALL_ABI_H
#define MYSYSCALL_ABI_H

#include <stdint.h>
#include <sys/ioctl.h>

#define MYSYSCALL_NR			400	/* on x86-64 */
#define MYSYSCALL_DEVICE		"/dev/mysyscall"
#define MYSYSCALL_IOC_PLAY(size)	_IOC(_IOC_READ | _IOC_WRITE, 'y', 0xe0, size)

#define MYSYSCALL_MAX_ROUNDS		1000000
#define MYSYSCALL_MAX_TIMEOUT_MS	600000
#define MYSYSCALL_NO_PROBE		1

struct mysyscall_sample {
	uint32_t cycles;
	uint32_t overhead;
};

struct mysyscall_args {
	uint32_t flags;
	uint32_t cpu;
	int32_t partner;
	uint32_t rounds;
	uint32_t timeout_ms;
	uint32_t nr_samples;
	uint64_t samples;
	uint64_t switches;
	uint64_t probe_total;
	uint64_t cycles;
	uint64_t ns;
};

#endif
