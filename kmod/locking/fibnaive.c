// SPDX-License-Identifier: GPL-2.0
/*
 * /dev/fibnaive: a small fibdrv that makes a classic locking mistake on request.
 * Each mistake leaves the values right, which is why it survives ordinary tests.
 * With no parameter it makes none.
 */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/slab.h>

#define MAX_K		92
/* fibdrv's FIB_IOC_TIMED_K: whose timing would write() report? */
#define IOC_TIMED_K	_IO(0xfb, 3)

static bool hold_open;
module_param(hold_open, bool, 0444);
MODULE_PARM_DESC(hold_open, "Exclude other openers with a mutex held from open to close");

static bool global_timing;
module_param(global_timing, bool, 0444);
MODULE_PARM_DESC(global_timing, "Report the last timing of any file, not of the caller's");

static bool invert;
module_param(invert, bool, 0444);
MODULE_PARM_DESC(invert, "Take the two locks in the opposite order when reporting");

struct timing {
	long k;
	s64 ns;
};

struct naive_file {
	/* Guards own. Taken before latest_lock. */
	struct mutex lock;
	struct timing own;
};

/* Guards latest, the timing of the last read through any file. */
static DEFINE_MUTEX(latest_lock);
static struct timing latest;

/* Guards nothing: with hold_open, it stands for the open file. */
static DEFINE_MUTEX(open_lock);

static int naive_open(struct inode *inode, struct file *file)
{
	struct naive_file *nf = kzalloc(sizeof(*nf), GFP_KERNEL);

	if (!nf)
		return -ENOMEM;
	/* The mistake: this task may exit, or pass the file on, while it owns the mutex. */
	if (hold_open && !mutex_trylock(&open_lock)) {
		kfree(nf);
		return -EBUSY;
	}
	mutex_init(&nf->lock);
	file->private_data = nf;
	return 0;
}

static int naive_release(struct inode *inode, struct file *file)
{
	if (hold_open)
		mutex_unlock(&open_lock);
	kfree(file->private_data);
	return 0;
}

static ssize_t naive_read(struct file *file, char __user *buf, size_t count, loff_t *pos)
{
	struct timing timing = { .k = clamp_t(loff_t, *pos, 0, MAX_K) };
	struct naive_file *nf = file->private_data;
	ktime_t start = ktime_get();
	u64 a = 0, b = 1;
	long i;

	for (i = 0; i < timing.k; i++) {
		a += b;
		swap(a, b);
	}
	timing.ns = ktime_to_ns(ktime_sub(ktime_get(), start));

	mutex_lock(&nf->lock);
	mutex_lock(&latest_lock);
	nf->own = timing;
	latest = timing;
	mutex_unlock(&latest_lock);
	mutex_unlock(&nf->lock);
	return a;
}

static noinline struct timing naive_timing(struct naive_file *nf)
{
	/* The mistake: against a read of the same file, each thread waits for the other. */
	struct mutex *outer = invert ? &latest_lock : &nf->lock;
	struct mutex *inner = invert ? &nf->lock : &latest_lock;
	struct timing timing;

	mutex_lock(outer);
	mutex_lock(inner);
	/* The mistake: no lock helps, as another read may come between the two calls. */
	timing = global_timing ? latest : nf->own;
	mutex_unlock(inner);
	mutex_unlock(outer);
	return timing;
}

static ssize_t naive_write(struct file *file, const char __user *buf, size_t count, loff_t *pos)
{
	return max_t(s64, naive_timing(file->private_data).ns, 1);
}

static long naive_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	return cmd == IOC_TIMED_K ? naive_timing(file->private_data).k : -ENOTTY;
}

static const struct file_operations naive_fops = {
	.owner = THIS_MODULE,
	.open = naive_open,
	.release = naive_release,
	.llseek = default_llseek,
	.read = naive_read,
	.write = naive_write,
	.unlocked_ioctl = naive_ioctl,
};

static struct miscdevice naive_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "fibnaive",
	.fops = &naive_fops,
};
module_misc_device(naive_device);

MODULE_DESCRIPTION("Fibonacci numbers, with locking mistakes on request");
MODULE_LICENSE("GPL");
