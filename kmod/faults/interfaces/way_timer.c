// SPDX-License-Identifier: GPL-2.0
/* A timer is still pending at the unload. Load this only in a virtual machine. */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/timer.h>

static bool fixed;
module_param(fixed, bool, 0);
MODULE_PARM_DESC(fixed, "Run the correct twin");

static void expire(struct timer_list *timer)
{
}

static DEFINE_TIMER(idle, expire);
static DEFINE_TIMER(watchdog, expire);

static ssize_t dog_read(struct file *file, char __user *to, size_t count, loff_t *pos)
{
	mod_timer(&idle, jiffies + 60 * HZ);
	return 0;
}

static ssize_t dog_write(struct file *file, const char __user *from, size_t count, loff_t *pos)
{
	mod_timer(&watchdog, jiffies + 60 * HZ);
	return count;
}

static const struct file_operations fops = {
	.owner = THIS_MODULE,
	.read = dog_read,
	.write = dog_write,
};

static struct miscdevice node = { .minor = MISC_DYNAMIC_MINOR, .name = "dog", .fops = &fops };

static int __init dog_init(void)
{
	return misc_register(&node);
}

static void __exit dog_exit(void)
{
	misc_deregister(&node);
	timer_delete_sync(&idle);
	if (fixed)
		timer_delete_sync(&watchdog);
}

module_init(dog_init);
module_exit(dog_exit);

MODULE_DESCRIPTION("One of two timers outlives the module");
MODULE_LICENSE("GPL");
