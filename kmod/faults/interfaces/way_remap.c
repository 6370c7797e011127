// SPDX-License-Identifier: GPL-2.0
/* A mapping may be longer than its buffer. Load this only in a virtual machine. */
#include <linux/fs.h>
#include <linux/io.h>
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/slab.h>

static bool fixed;
module_param(fixed, bool, 0);
MODULE_PARM_DESC(fixed, "Run the correct twin");

static unsigned int pages = 4;
module_param(pages, uint, 0);
MODULE_PARM_DESC(pages, "The size of the buffer, which comes from a slab if it is 1 or 2");

static int window_mmap(struct file *file, struct vm_area_struct *vma)
{
	unsigned long first = PHYS_PFN(virt_to_phys(file->private_data)) + vma->vm_pgoff;
	unsigned long size = vma->vm_end - vma->vm_start;

	if (fixed && (vma->vm_pgoff > pages || vma_pages(vma) > pages - vma->vm_pgoff))
		return -EINVAL;
	return remap_pfn_range(vma, vma->vm_start, first, size, vma->vm_page_prot);
}

static int window_open(struct inode *inode, struct file *file)
{
	file->private_data = kcalloc(pages, PAGE_SIZE, GFP_KERNEL);
	return file->private_data ? 0 : -ENOMEM;
}

static int window_release(struct inode *inode, struct file *file)
{
	kfree(file->private_data);
	return 0;
}

static const struct file_operations fops = {
	.owner = THIS_MODULE,
	.open = window_open,
	.release = window_release,
	.mmap = window_mmap,
};

static struct miscdevice node = { .minor = MISC_DYNAMIC_MINOR, .name = "window", .fops = &fops };
module_misc_device(node);

MODULE_DESCRIPTION("A mapping reaches past its buffer");
MODULE_LICENSE("GPL");
