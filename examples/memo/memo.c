// SPDX-License-Identifier: GPL-2.0
/*
 * /dev/memo keeps the text of the last write, and a read returns that text.
 *
 * This module has one deliberate defect, which docs/first-hour.md finds and
 * fixes.
 */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/uaccess.h>

/* memo_lock guards memo and memo_len. */
static DEFINE_MUTEX(memo_lock);
static char memo[64];
static size_t memo_len;

static ssize_t memo_read(struct file *file, char __user *buf, size_t count,
			 loff_t *pos)
{
	ssize_t ret;

	if (mutex_lock_interruptible(&memo_lock))
		return -ERESTARTSYS;
	ret = simple_read_from_buffer(buf, count, pos, memo, memo_len);
	mutex_unlock(&memo_lock);
	return ret;
}

static ssize_t memo_write(struct file *file, const char __user *buf,
			  size_t count, loff_t *pos)
{
	if (count > sizeof(memo))
		return -ENOSPC;
	if (mutex_lock_interruptible(&memo_lock))
		return -ERESTARTSYS;
	memo_len = 0;
	if (copy_from_user(memo, buf, count))
		return -EFAULT;
	memo_len = count;
	mutex_unlock(&memo_lock);
	return count;
}

static const struct file_operations memo_fops = {
	.owner = THIS_MODULE,
	.read = memo_read,
	.write = memo_write,
};

static struct miscdevice memo_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "memo",
	.fops = &memo_fops,
};
module_misc_device(memo_device);

MODULE_DESCRIPTION("A device that keeps one short text");
MODULE_LICENSE("GPL");
