/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Is included first in each file of a module whose accesses are instrumented. Atomics and bit
 * operations are assembly, which the compiler cannot instrument, but the kernel announces each to
 * KASAN. This header takes the place of <linux/kasan-checks.h>, and so receives those calls.
 */
#ifndef _LINUX_KASAN_CHECKS_H
#define _LINUX_KASAN_CHECKS_H

#include <linux/types.h>

bool __kernrig_atomic_read(const volatile void *address, unsigned int size);
bool __kernrig_atomic_write(const volatile void *address, unsigned int size);

#define kasan_check_read	__kernrig_atomic_read
#define kasan_check_write	__kernrig_atomic_write
#define __kasan_check_read	__kernrig_atomic_read
#define __kasan_check_write	__kernrig_atomic_write

#endif
