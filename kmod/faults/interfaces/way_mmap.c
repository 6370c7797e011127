// SPDX-License-Identifier: GPL-2.0
/* A mapping's state does not survive a fork. Load this only in a virtual machine. */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/slab.h>

static bool fixed;
module_param(fixed, bool, 0);
MODULE_PARM_DESC(fixed, "Run the correct twin");

static vm_fault_t view_fault(struct vm_fault *vmf)
{
	return VM_FAULT_SIGBUS;
}

static void view_open(struct vm_area_struct *vma)
{
	if (fixed)
		atomic_inc(vma->vm_private_data);
}

static void view_close(struct vm_area_struct *vma)
{
	if (atomic_dec_and_test(vma->vm_private_data))
		kfree(vma->vm_private_data);
}

static const struct vm_operations_struct view_ops = {
	.fault = view_fault,
	.open = view_open,
	.close = view_close,
};

static int view_mmap(struct file *file, struct vm_area_struct *vma)
{
	atomic_t *users = kmalloc(sizeof(*users), GFP_KERNEL);

	if (!users)
		return -ENOMEM;
	atomic_set(users, 1);
	vma->vm_private_data = users;
	vma->vm_ops = &view_ops;
	return 0;
}

static const struct file_operations fops = { .owner = THIS_MODULE, .mmap = view_mmap };
static struct miscdevice node = { .minor = MISC_DYNAMIC_MINOR, .name = "view", .fops = &fops };
module_misc_device(node);

MODULE_DESCRIPTION("A mapping's state is freed by its first copy");
MODULE_LICENSE("GPL");
