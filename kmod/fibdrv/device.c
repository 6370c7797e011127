// SPDX-License-Identifier: GPL-2.0
/* /dev/fibonacci: the position of a file is k, and read() gives F(k). */
#include <linux/atomic.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "big.h"
#include "driver.h"

static bool exclusive = true;
module_param(exclusive, bool, 0444);
MODULE_PARM_DESC(exclusive, "Admit one open file at a time (default)");

/*
 * Set while the exclusive file is open. A mutex cannot do this job: it belongs
 * to a task, and the task that closes a file need not be the one that opened it.
 */
static atomic_t busy;

static bool is_big(enum fib_mode mode)
{
	return mode == FIB_LIMBS || mode == FIB_DECIMAL;
}

static int fib_open(struct inode *inode, struct file *file)
{
	struct fib_file *ff = kzalloc(sizeof(*ff), GFP_KERNEL_ACCOUNT);

	if (!ff)
		return -ENOMEM;
	if (exclusive && atomic_xchg(&busy, 1)) {
		kfree(ff);
		return -EBUSY;
	}

	mutex_init(&ff->lock);
	ff->settings = fib_default_settings();
	ff->timed_k = FIB_NO_K;
	file->private_data = ff;
	return 0;
}

static int fib_release(struct inode *inode, struct file *file)
{
	struct fib_file *ff = file->private_data;

	mutex_destroy(&ff->lock);
	kfree(ff);
	if (exclusive)
		atomic_set_release(&busy, 0);
	return 0;
}

static loff_t fib_llseek(struct file *file, loff_t offset, int whence)
{
	bool big = is_big(fib_file_settings(file->private_data).mode);
	loff_t limit = big ? FIB_BIG_MAX_K : FIB_WORD_MAX_K;
	loff_t k;

	/* Still out of range on the same side, but the sums cannot overflow. */
	offset = clamp_t(loff_t, offset, S32_MIN, S32_MAX);

	switch (whence) {
	case SEEK_SET:
		k = offset;
		break;
	case SEEK_CUR:
		k = READ_ONCE(file->f_pos) + offset;
		break;
	case SEEK_END:
		k = limit - offset;
		break;
	default:
		return -EINVAL;
	}

	/* Only the classic interface answers with another k than was asked for. */
	if (!big)
		k = clamp_t(loff_t, k, 0, limit);
	if (k < 0)
		return -EINVAL;
	if (k > limit)
		return -ERANGE;

	/* Nothing locks a character device's position against the threads that share it. */
	WRITE_ONCE(file->f_pos, k);
	return k;
}

static ssize_t read_word(struct fib_file *ff, const struct fib_settings *settings,
			 size_t count, loff_t k)
{
	enum fib_algorithm algorithm = settings->algorithm;
	ktime_t start;
	u64 value;

	if (settings->mode == FIB_BY_COUNT) {
		if (count < 1 || count > 3)
			return -EINVAL;
		algorithm = FIB_ITERATE + count - 1;
	}

	/* pread() brings its own position, which llseek has never seen. */
	k = clamp_t(loff_t, k, 0, FIB_WORD_MAX_K);

	start = ktime_get();
	value = settings->mode == FIB_CURSOR ? fib_cursor_walk(k) : fib_word(algorithm, k);
	fib_file_timed(ff, k, start);
	return value;
}

static ssize_t read_big(struct fib_file *ff, const struct fib_settings *settings,
			char __user *buf, size_t count, loff_t k)
{
	struct calc c = { .settings = *settings };
	static const u64 zero;
	struct big value = {};
	char *digits = NULL;
	const void *result;
	ktime_t start;
	ssize_t ret;
	size_t size;

	if (k < 0 || k > FIB_BIG_MAX_K)
		return -ERANGE;
	if (!count)
		return 0;
	/* F(k) takes more than k / 12 bytes: do not compute what cannot fit. */
	if (count < k / 12)
		return -EOVERFLOW;

	start = ktime_get();
	big_fibonacci(&c, &value, k);
	if (settings->mode == FIB_DECIMAL) {
		digits = big_to_decimal(&c, &value, &size);
		result = digits;
	} else {
		/* Zero is one limb, so that it does not look like end of file. */
		result = value.len ? value.limb : &zero;
		size = max_t(size_t, value.len, 1) * sizeof(u64);
	}
	ret = c.err;
	if (ret)
		goto out;
	fib_file_timed(ff, k, start);

	/* Part of a number would be a wrong number, so it is all or nothing. */
	if (size > count)
		ret = -EOVERFLOW;
	else
		ret = copy_to_user(buf, result, size) ? -EFAULT : size;
out:
	kvfree(digits);
	big_free(&value);
	return ret;
}

static ssize_t fib_read(struct file *file, char __user *buf, size_t count, loff_t *pos)
{
	struct fib_file *ff = file->private_data;
	struct fib_settings settings = fib_file_settings(ff);

	if (is_big(settings.mode))
		return read_big(ff, &settings, buf, count, *pos);
	return read_word(ff, &settings, count, *pos);
}

/* Takes no data, and returns the nanoseconds of this file's last computation. */
static ssize_t fib_write(struct file *file, const char __user *buf, size_t count, loff_t *pos)
{
	struct fib_file *ff = file->private_data;
	s64 ns;

	mutex_lock(&ff->lock);
	ns = ff->timed_ns;
	mutex_unlock(&ff->lock);

	/* A program that writes until all is written would spin on 0. */
	return max_t(s64, ns, 1);
}

static const struct file_operations fib_fops = {
	.owner = THIS_MODULE,
	.open = fib_open,
	.release = fib_release,
	.llseek = fib_llseek,
	.read = fib_read,
	.write = fib_write,
	.unlocked_ioctl = fib_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static struct miscdevice fib_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "fibonacci",
	.fops = &fib_fops,
	.groups = fib_groups,
};
module_misc_device(fib_device);

MODULE_DESCRIPTION("Fibonacci numbers, in one word or in millions of digits");
MODULE_LICENSE("GPL");
