// SPDX-License-Identifier: GPL-2.0
/* gdb reads the types of these headers from this file's debug information. */
#include <linux/blkdev.h>
#include <linux/cdev.h>
#include <linux/clockchips.h>
#include <linux/device.h>
#include <linux/fdtable.h>
#include <linux/fs.h>
#include <linux/hrtimer.h>
#include <linux/interrupt.h>
#include <linux/irq.h>
#include <linux/irqdomain.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/mount.h>
#include <linux/netdevice.h>
#include <linux/pci.h>
#include <linux/platform_device.h>
#include <linux/sched/signal.h>
#include <linux/seq_file.h>
#include <linux/slab.h>
#include <linux/utsname.h>
#include <linux/vmalloc.h>
#include <net/sock.h>

/* These are not among the installed headers, so kernrig copies them if it has the source. */
#if __has_include("drivers/base/base.h")
#include "drivers/base/base.h"
#endif
#if __has_include("fs/mount.h")
#include "fs/mount.h"
#endif
#if __has_include("kernel/module/internal.h")
#include "kernel/module/internal.h"
#endif
#if __has_include("mm/slab.h")
#include "mm/slab.h"
#endif

/* kernrig.py finds this file's types through this symbol. */
const int kernrig_types = 1;
