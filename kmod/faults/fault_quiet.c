// SPDX-License-Identifier: GPL-2.0
/* Defects that the kernel answers with one line, or with no frame of the module. */
#include <linux/debugfs.h>
#include <linux/device.h>
#include <linux/interrupt.h>
#include <linux/ioport.h>
#include <linux/mutex.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>
#include <linux/timer.h>

#include "fault.h"

/* Writers share the completion and the name of the debugfs folder. */
static DEFINE_MUTEX(writing);
static DECLARE_COMPLETION(handled);

static void tasklet_handler(struct tasklet_struct *unused)
{
	preempt_disable();
	if (fixed)
		preempt_enable();
	complete(&handled);
}

static DECLARE_TASKLET(tasklet, tasklet_handler);

static ssize_t tasklet_write(struct file *file, const char __user *buf,
			     size_t count, loff_t *pos)
{
	mutex_lock(&writing);
	tasklet_schedule(&tasklet);
	wait_for_completion(&handled);
	mutex_unlock(&writing);
	return count;
}

static void timer_handler(struct timer_list *unused)
{
	preempt_disable();
	if (fixed)
		preempt_enable();
	complete(&handled);
}

static DEFINE_TIMER(timer, timer_handler);

static ssize_t unbalanced_write(struct file *file, const char __user *buf,
				size_t count, loff_t *pos)
{
	mutex_lock(&writing);
	mod_timer(&timer, jiffies + 1);
	wait_for_completion(&handled);
	mutex_unlock(&writing);
	return count;
}

static ssize_t region_write(struct file *file, const char __user *buf,
			    size_t count, loff_t *pos)
{
	if (fixed && !request_region(0x9000, 8, "fault"))
		return -EBUSY;
	release_region(0x9000, 8);
	return count;
}

static ssize_t twice_write(struct file *file, const char __user *buf,
			   size_t count, loff_t *pos)
{
	struct dentry *folder = NULL;
	int i;

	mutex_lock(&writing);
	for (i = 0; i < (fixed ? 1 : 2); i++) {
		struct dentry *made = debugfs_create_dir("fault-twice", NULL);

		if (!IS_ERR(made))
			folder = made;
	}
	debugfs_remove(folder);
	mutex_unlock(&writing);
	return count;
}

static ssize_t size_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	int len = sysfs_emit(buf, "small\n");

	return fixed ? len : PAGE_SIZE;
}
static DEVICE_ATTR_RO(size);

static struct attribute *quiet_attrs[] = { &dev_attr_size.attr, NULL };
ATTRIBUTE_GROUPS(quiet);

static void *list_start(struct seq_file *seq, loff_t *pos)
{
	return *pos ? NULL : SEQ_START_TOKEN;
}

static void *list_next(struct seq_file *seq, void *item, loff_t *pos)
{
	*pos += fixed;
	return NULL;
}

static void list_stop(struct seq_file *seq, void *item)
{
}

static int list_show(struct seq_file *seq, void *item)
{
	seq_puts(seq, "one\n");
	return 0;
}

static const struct seq_operations list_ops = {
	.start = list_start,
	.next = list_next,
	.stop = list_stop,
	.show = list_show,
};

static struct miscdevice nodes[] = {
	{ .minor = MISC_DYNAMIC_MINOR, .name = "fault-show", .groups = quiet_groups,
	  .fops = &(const struct file_operations) { .owner = THIS_MODULE } },
	FAULT_NODE("tasklet", write, tasklet_write),
	FAULT_NODE("unbalanced", write, unbalanced_write),
	FAULT_NODE("region", write, region_write),
	FAULT_NODE("twice", write, twice_write),
};

static int __init quiet_init(void)
{
	int err;

	if (!proc_create_seq("fault-next", 0444, NULL, &list_ops))
		return -ENOMEM;
	err = fault_add_nodes(nodes, ARRAY_SIZE(nodes));
	if (err)
		remove_proc_entry("fault-next", NULL);
	return err;
}
module_init(quiet_init);

static void __exit quiet_exit(void)
{
	fault_remove_nodes(nodes, ARRAY_SIZE(nodes));
	remove_proc_entry("fault-next", NULL);
	tasklet_kill(&tasklet);
	/* No timer is pending, but a handler may not have returned yet. */
	synchronize_rcu();
}
module_exit(quiet_exit);

MODULE_DESCRIPTION("Deliberate defects that the kernel barely mentions");
MODULE_LICENSE("GPL");
