// SPDX-License-Identifier: GPL-2.0
/*
 * For testing leaks and leftovers. Writing a word to the parameter "make" creates one resource,
 * which the exit function releases only with tidy=1. Load it only in a virtual machine.
 */
#include <linux/cdev.h>
#include <linux/cpu.h>
#include <linux/debugfs.h>
#include <linux/device.h>
#include <linux/interrupt.h>
#include <linux/ioport.h>
#include <linux/kfifo.h>
#include <linux/kobject.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/panic_notifier.h>
#include <linux/proc_fs.h>
#include <linux/reboot.h>
#include <linux/seq_file.h>
#include <linux/slab.h>

/* The IRQ and I/O port of the second serial port, which the guest does not have. */
#define SPARE_IRQ 3
#define SPARE_PORT 0x2f8

static bool tidy;
module_param(tidy, bool, 0444);

static char *copy, *printed;
static struct cdev *cdev;
static struct kfifo fifo;
static long __percpu *counter;
static struct kmem_cache *cache;
static struct proc_dir_entry *entry;
static struct dentry *folder;
static struct kobject *shown, *hidden;
static struct task_struct *thread;
static bool has_irq, has_region, has_attribute;
static dev_t number;

static DECLARE_COMPLETION(asleep);
static DECLARE_COMPLETION(leave);

static int notified(struct notifier_block *block, unsigned long event, void *data)
{
	return NOTIFY_DONE;
}

static struct notifier_block on_reboot = { .notifier_call = notified };
static struct notifier_block on_panic = { .notifier_call = notified };
static struct notifier_block on_own = { .notifier_call = notified };
static BLOCKING_NOTIFIER_HEAD(own_chain);

static int show(struct seq_file *file, void *unused)
{
	seq_puts(file, "litter\n");
	return 0;
}

static ssize_t litter_show(struct device *device, struct device_attribute *attribute, char *text)
{
	return sysfs_emit(text, "litter\n");
}
static DEVICE_ATTR_RO(litter);

static irqreturn_t interrupted(int irq, void *data)
{
	return IRQ_NONE;
}

static int serve(void *unused)
{
	complete(&asleep);
	while (!kthread_should_stop())
		schedule_timeout_idle(600 * HZ);
	return 0;
}

static void linger(struct work_struct *work)
{
	complete(&asleep);
	wait_for_completion(&leave);
}
static DECLARE_WORK(running, linger);

static void much_later(struct work_struct *work)
{
	pr_info("litter: it is much later\n");
}
static DECLARE_DELAYED_WORK(pending, much_later);

static void make_memory(const char *word)
{
	copy = kstrdup(word, GFP_KERNEL);
	printed = kasprintf(GFP_KERNEL, "%s!", word);
	cdev = cdev_alloc();
	counter = alloc_percpu(long);
	cache = kmem_cache_create("litter", 100, 0, 0, NULL);
	WARN_ON(kfifo_alloc(&fifo, 64, GFP_KERNEL));
}

static void make_nodes(void)
{
	entry = proc_create_single("litter", 0444, NULL, show);
	folder = debugfs_create_dir("litter", NULL);
	shown = kobject_create_and_add("litter", kernel_kobj);
	WARN_ON(alloc_chrdev_region(&number, 0, 1, "litter"));
}

static void make_callbacks(void)
{
	register_reboot_notifier(&on_reboot);
	atomic_notifier_chain_register(&panic_notifier_list,
				       &on_panic);
	blocking_notifier_chain_register(&own_chain, &on_own);
	has_irq = !request_irq(SPARE_IRQ, interrupted, 0, "litter", NULL);
	has_region = request_region(SPARE_PORT, 8, "litter");
}

/* The kernel owns this file, so it is no leak, although the module's call allocates its inode. */
static void make_file(void)
{
	struct file *file = filp_open("/tmp/litter", O_CREAT | O_WRONLY, 0600);

	if (!IS_ERR(file))
		filp_close(file, NULL);
}

/* Only the kernel's own code reads the number afterwards. */
static void show_freed(void)
{
	u32 *value = kzalloc(sizeof(*value), GFP_KERNEL);

	folder = debugfs_create_dir("litter", NULL);
	debugfs_create_u32("freed", 0444, folder, value);
	kfree(value);
}

static int make(const char *word, const struct kernel_param *param)
{
	if (sysfs_streq(word, "memory")) {
		make_memory(word);
	} else if (sysfs_streq(word, "nodes")) {
		make_nodes();
	} else if (sysfs_streq(word, "callbacks")) {
		make_callbacks();
	} else if (sysfs_streq(word, "attribute")) {
		has_attribute = !device_create_file(get_cpu_device(0), &dev_attr_litter);
	} else if (sysfs_streq(word, "thread")) {
		thread = kthread_run(serve, NULL, "litter");
		wait_for_completion(&asleep);
	} else if (sysfs_streq(word, "running")) {
		schedule_work(&running);
		wait_for_completion(&asleep);
	} else if (sysfs_streq(word, "pending")) {
		schedule_delayed_work(&pending, 600 * HZ);
	} else if (sysfs_streq(word, "kobject")) {
		hidden = kobject_create_and_add("hidden", kernel_kobj);
		kobject_del(hidden);
	} else if (sysfs_streq(word, "file")) {
		make_file();
	} else if (sysfs_streq(word, "freed")) {
		show_freed();
	} else {
		return -EINVAL;
	}
	return 0;
}
module_param_call(make, make, NULL, NULL, 0200);

static void __exit litter_exit(void)
{
	if (!tidy)
		return;
	kfree(copy);
	kfree(printed);
	if (cdev)
		kobject_put(&cdev->kobj);
	free_percpu(counter);
	kmem_cache_destroy(cache);
	kfifo_free(&fifo);
	proc_remove(entry);
	debugfs_remove(folder);
	kobject_put(shown);
	kobject_put(hidden);
	if (number)
		unregister_chrdev_region(number, 1);
	unregister_reboot_notifier(&on_reboot);
	atomic_notifier_chain_unregister(&panic_notifier_list, &on_panic);
	if (has_irq)
		free_irq(SPARE_IRQ, NULL);
	if (has_region)
		release_region(SPARE_PORT, 8);
	if (has_attribute)
		device_remove_file(get_cpu_device(0), &dev_attr_litter);
	if (thread)
		kthread_stop(thread);
	complete(&leave);
	cancel_work_sync(&running);
	cancel_delayed_work_sync(&pending);
}
module_exit(litter_exit);

static int __init litter_init(void)
{
	return 0;
}
module_init(litter_init);

MODULE_DESCRIPTION("Deliberate leaks and leftovers");
MODULE_LICENSE("GPL");
