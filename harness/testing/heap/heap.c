// SPDX-License-Identifier: GPL-2.0
/* A write to /dev/heap misuses the heap in the way that its first letter selects. */
#include <linux/delay.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

struct parcel {
	struct rcu_head rcu;
};

static char *kept;

static void *hide(void *pointer)
{
	OPTIMIZER_HIDE_VAR(pointer);
	return pointer;
}

/* These frees hit no tracepoint. */
static void free_late(size_t size)
{
	struct parcel *parcel = kmalloc(size, GFP_KERNEL);

	if (parcel)
		kfree_rcu(parcel, rcu);
}

/* The poison is checked when the page is allocated again, and a CPU first hands out the page that it freed last. */
static void write_to_freed_page(void)
{
	char *page;

	migrate_disable();
	page = hide((void *)__get_free_page(GFP_KERNEL | __GFP_NOFAIL));
	free_page((unsigned long)page);
	WRITE_ONCE(page[100], 1);
	free_page(__get_free_page(GFP_KERNEL));
	migrate_enable();
}

/* KFENCE takes one allocation in each interval, so this goes on for many intervals. */
static void read_freed_objects(void)
{
	for (int i = 0; i < 100; i++) {
		char *object = hide(kmalloc(32, GFP_KERNEL | __GFP_NOFAIL));

		kfree(object);
		READ_ONCE(object[0]);
		msleep(20);
	}
}

static ssize_t heap_write(struct file *file, const char __user *buf, size_t count, loff_t *pos)
{
	char *small, *large, way;

	if (get_user(way, buf))
		return -EFAULT;
	small = hide(kmalloc(32, GFP_KERNEL | __GFP_NOFAIL));
	large = hide(kmalloc(2048, GFP_KERNEL | __GFP_NOFAIL));
	switch (way) {
	case 'o':
		small[32] = 1;
		break;
	case 'w':
		kfree(large); /* before the write */
		WRITE_ONCE(large[100], 1);
		large = NULL;
		break;
	case 'd':
		kfree(hide(small));
		break;
	case 'g':
		write_to_freed_page();
		break;
	case 'k':
		read_freed_objects();
		break;
	case 'l':
		kept = kzalloc(100, GFP_KERNEL);
		break;
	case 'h':
		kept = kstrdup("lost", GFP_KERNEL);
		break;
	case 'v':
		kept = vmalloc(3 * PAGE_SIZE);
		break;
	case 'p':
		kept = (char *)__get_free_page(GFP_KERNEL);
		break;
	default:
		free_late(64);
		free_late(8 * PAGE_SIZE);
		vfree(vmalloc(PAGE_SIZE));
		free_page(__get_free_page(GFP_KERNEL));
	}
	kfree(small); /* at the end */
	kfree(large);
	return count;
}

static const struct file_operations fops = { .owner = THIS_MODULE, .write = heap_write };
static struct miscdevice node = { .minor = MISC_DYNAMIC_MINOR, .name = "heap", .fops = &fops };
module_misc_device(node);

MODULE_DESCRIPTION("Misuses the heap on request");
MODULE_LICENSE("GPL");
