// SPDX-License-Identifier: GPL-2.0
/* The file operations. The first open starts a match; the last close stops it. */
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/uaccess.h>

#include "device.h"
#include "feed.h"
#include "match.h"

/*
 * Guards open_files, and is held while a match starts or stops, so a reader
 * sees only one match. It is the outermost lock; no work item takes it.
 */
static DEFINE_MUTEX(open_lock);
static unsigned int open_files;

static int kxo_open(struct inode *inode, struct file *file)
{
	struct kxo_reader *reader;

	if (mutex_lock_killable(&open_lock))
		return -EINTR;
	reader = kxo_reader_create(iminor(inode));
	if (reader && open_files++ == 0)
		kxo_match_start();
	mutex_unlock(&open_lock);
	if (!reader)
		return -ENOMEM;

	file->private_data = reader;
	return stream_open(inode, file);
}

static int kxo_release(struct inode *inode, struct file *file)
{
	mutex_lock(&open_lock);
	if (--open_files == 0)
		kxo_match_stop();
	kxo_reader_destroy(file->private_data);
	mutex_unlock(&open_lock);
	return 0;
}

static ssize_t kxo_read(struct file *file, char __user *buf, size_t count, loff_t *unused)
{
	return kxo_reader_read(file->private_data, buf, count, !(file->f_flags & O_NONBLOCK));
}

static __poll_t kxo_poll(struct file *file, poll_table *table)
{
	return kxo_reader_poll(file->private_data, file, table);
}

static long kxo_ioctl(struct file *file, unsigned int request, unsigned long arg)
{
	u64 stamp;

	if (request != KXO_IOC_STAMP)
		return -ENOTTY;
	stamp = kxo_reader_stamp(file->private_data);
	if (!stamp)
		return -ENODATA;
	return put_user(stamp, (u64 __user *)arg);
}

const struct file_operations kxo_fops = {
	.owner = THIS_MODULE,
	.open = kxo_open,
	.release = kxo_release,
	.read = kxo_read,
	.poll = kxo_poll,
	.unlocked_ioctl = kxo_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};
