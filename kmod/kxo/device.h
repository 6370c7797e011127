/* SPDX-License-Identifier: GPL-2.0 */
/* What user space sees of kxo. */
#ifndef KXO_DEVICE_H
#define KXO_DEVICE_H

#include <linux/fs.h>
#include <linux/sysfs.h>

/* Both device nodes. */
extern const struct file_operations kxo_fops;

/* The files in /sys/class/kxo/kxo. */
extern const struct attribute_group *kxo_groups[];

#endif
