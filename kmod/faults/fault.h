/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Modules with deliberate defects. Load them only in a virtual machine.
 *
 * Each defect has its own node, /dev/fault-NAME. With fixed=1 the same node
 * does the same job correctly, and no detector may object.
 */
#ifndef FAULT_H
#define FAULT_H

#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>

static bool fixed;
module_param(fixed, bool, 0444);
MODULE_PARM_DESC(fixed, "Run the correct twin of each defect");

/* /dev/fault-@_name, whose only file operation is @_op, done by @_fn. */
#define FAULT_NODE(_name, _op, _fn) {				\
	.minor = MISC_DYNAMIC_MINOR,				\
	.name = "fault-" _name,					\
	.fops = &(const struct file_operations) {		\
		.owner = THIS_MODULE,				\
		._op = _fn,					\
	},							\
}

static inline void fault_remove_nodes(struct miscdevice *nodes, size_t count)
{
	while (count--)
		misc_deregister(&nodes[count]);
}

static inline int fault_add_nodes(struct miscdevice *nodes, size_t count)
{
	size_t i;
	int err;

	for (i = 0; i < count; i++) {
		err = misc_register(&nodes[i]);
		if (err) {
			fault_remove_nodes(nodes, i);
			return err;
		}
	}
	return 0;
}

#endif
