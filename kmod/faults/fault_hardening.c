// SPDX-License-Identifier: GPL-2.0
/* Defects that the processor or the kernel's own hardening stops. */
#include <linux/mm.h>
#include <linux/mutex.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/uaccess.h>

#include "fault.h"

static ssize_t user_write(struct file *file, const char __user *buf,
			  size_t count, loff_t *pos)
{
	char first;

	/* This also maps the page, so that only the processor's protection is left to object. */
	if (get_user(first, buf))
		return -EFAULT;
	if (!fixed)
		first = READ_ONCE(*(const char __force *)buf);
	return first ? count : -EINVAL;
}

/* Two caches may not have one name. */
static DEFINE_MUTEX(cache_lock);

static ssize_t usercopy_write(struct file *file, const char __user *buf,
			      size_t count, loff_t *pos)
{
	struct kmem_cache *cache;
	ssize_t ret = -ENOMEM;
	char *name;

	mutex_lock(&cache_lock);
	/* Only the first 8 bytes of an object are meant for user space. */
	cache = kmem_cache_create_usercopy("fault_names", 64, 0, 0, 0, 8, NULL);
	if (!cache)
		goto unlock;
	name = kmem_cache_alloc(cache, GFP_KERNEL);
	if (name) {
		char *to = name + (fixed ? 0 : 16);

		ret = copy_from_user(to, buf, min_t(size_t, count, 8)) ? -EFAULT : count;
		kmem_cache_free(cache, name);
	}
	kmem_cache_destroy(cache);
unlock:
	mutex_unlock(&cache_lock);
	return ret;
}

static const char greeting[32] = "more than eight bytes";

static ssize_t fortify_write(struct file *file, const char __user *buf,
			     size_t count, loff_t *pos)
{
	size_t len = fixed ? 8 : 9;
	char word[8];

	OPTIMIZER_HIDE_VAR(len);
	memcpy(word, greeting, len);
	barrier_data(word);
	return count;
}

static ssize_t field_write(struct file *file, const char __user *buf,
			   size_t count, loff_t *pos)
{
	struct { char tag[8]; char rest[8]; } record;
	size_t len = fixed ? 8 : 9;

	OPTIMIZER_HIDE_VAR(len);
	memcpy(record.tag, greeting, len);
	barrier_data(&record);
	return count;
}

static ssize_t page_write(struct file *file, const char __user *buf,
			  size_t count, loff_t *pos)
{
	struct page *page = alloc_page(GFP_KERNEL);

	if (!page)
		return -ENOMEM;
	/* Stands for a reference that was dropped elsewhere. */
	if (!fixed)
		set_page_count(page, 0);
	put_page(page);
	return count;
}

static struct miscdevice nodes[] = {
	FAULT_NODE("user", write, user_write),
	FAULT_NODE("usercopy", write, usercopy_write),
	FAULT_NODE("fortify", write, fortify_write),
	FAULT_NODE("field", write, field_write),
	FAULT_NODE("page", write, page_write),
};

static int __init hardening_init(void)
{
	return fault_add_nodes(nodes, ARRAY_SIZE(nodes));
}
module_init(hardening_init);

static void __exit hardening_exit(void)
{
	fault_remove_nodes(nodes, ARRAY_SIZE(nodes));
}
module_exit(hardening_exit);

MODULE_DESCRIPTION("Deliberate defects that hardening stops");
MODULE_LICENSE("GPL");
