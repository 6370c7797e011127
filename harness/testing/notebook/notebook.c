// SPDX-License-Identifier: GPL-2.0
/*
 * A first driver, for the tests of "kernrig check": no Makefile, no node of its
 * own, and three deliberate defects. Load it only in a virtual machine.
 */
#include <linux/fs.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#define PAGE_LENGTH 64

struct notebook {
	char *page;
};

static int major;

static int notebook_open(struct inode *inode, struct file *file)
{
	struct notebook *book = kzalloc(sizeof(*book), GFP_KERNEL);

	if (!book)
		return -ENOMEM;
	book->page = kzalloc(PAGE_LENGTH, GFP_KERNEL);
	if (!book->page)
		return -ENOMEM;
	file->private_data = book;
	return 0;
}

static int notebook_release(struct inode *inode, struct file *file)
{
	struct notebook *book = file->private_data;

	kfree(book->page);
	kfree(book);
	return 0;
}

static ssize_t notebook_write(struct file *file, const char __user *buf,
			      size_t count, loff_t *pos)
{
	struct notebook *book = file->private_data;
	size_t length = min_t(size_t, count, PAGE_LENGTH);

	if (copy_from_user(book->page, buf, length))
		return -1;
	book->page[length] = '\0';
	return count;
}

static const struct file_operations notebook_fops = {
	.open = notebook_open,
	.release = notebook_release,
	.write = notebook_write,
};

static int __init notebook_init(void)
{
	major = register_chrdev(0, "notebook", &notebook_fops);
	return min(major, 0);
}
module_init(notebook_init);

static void __exit notebook_exit(void)
{
	unregister_chrdev(major, "notebook");
}
module_exit(notebook_exit);

MODULE_DESCRIPTION("Takes notes, badly");
MODULE_LICENSE("GPL");
