// SPDX-License-Identifier: GPL-2.0
/* Work races a close, which does not wait for it. Load this only in a virtual machine. */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

static bool fixed;
module_param(fixed, bool, 0444);
MODULE_PARM_DESC(fixed, "Run the correct twin");

static struct workqueue_struct *queue;

struct journal {
	struct work_struct work;
	unsigned int commits;
};

static void commit(struct work_struct *work)
{
	container_of(work, struct journal, work)->commits++;
}

static int journal_open(struct inode *inode, struct file *file)
{
	struct journal *journal = kzalloc(sizeof(*journal), GFP_KERNEL);

	if (!journal)
		return -ENOMEM;
	INIT_WORK(&journal->work, commit);
	file->private_data = journal;
	return 0;
}

static ssize_t journal_write(struct file *file, const char __user *from, size_t count, loff_t *pos)
{
	struct journal *journal = file->private_data;

	queue_work(queue, &journal->work);
	return count;
}

static int journal_release(struct inode *inode, struct file *file)
{
	struct journal *journal = file->private_data;

	if (fixed)
		cancel_work_sync(&journal->work);
	else
		cancel_work(&journal->work);
	kfree(journal);
	return 0;
}

static const struct file_operations fops = {
	.owner = THIS_MODULE,
	.open = journal_open,
	.write = journal_write,
	.release = journal_release,
};

static struct miscdevice node = { .minor = MISC_DYNAMIC_MINOR, .name = "race-work", .fops = &fops };

static int __init journal_init(void)
{
	int error;

	queue = alloc_ordered_workqueue("race_work", 0);
	if (!queue)
		return -ENOMEM;
	error = misc_register(&node);
	if (error)
		destroy_workqueue(queue);
	return error;
}

static void __exit journal_exit(void)
{
	misc_deregister(&node);
	destroy_workqueue(queue);
}

module_init(journal_init);
module_exit(journal_exit);

MODULE_DESCRIPTION("Work races a close");
MODULE_LICENSE("GPL");
