// SPDX-License-Identifier: GPL-2.0
/* The table of live objects that were allocated or registered in a call from a tracked module. */
#include <linux/hashtable.h>
#include <linux/kasan.h>
#include <linux/kernfs.h>
#include <linux/kmemleak.h>
#include <linux/mm.h>
#include <linux/poison.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#include "tracker.h"

#define MAX_OBJECTS	32768
#define MAX_SITES	2048

struct object {
	struct hlist_node link;
	unsigned long address;
	struct site *site;
	unsigned int size;
	enum object_type type;
};

struct pools {
	struct site sites[MAX_SITES];
	struct object objects[MAX_OBJECTS];
};

/* Guards everything in this file, and the counts in the sites. */
static DEFINE_RAW_SPINLOCK(lock);
static DEFINE_HASHTABLE(objects, 12);
static HLIST_HEAD(unused);
static struct pools *pools;
static unsigned int nr_taken;

#define for_each_object(object)							\
	for (object = pools->objects; object < pools->objects + nr_taken; object++)	\
		if (object->site)

int objects_init(void)
{
	pools = vzalloc(sizeof(*pools));
	if (!pools)
		return -ENOMEM;
	/*
	 * Otherwise kmemleak would find these pointers, and take every tracked object to be in use.
	 */
	kmemleak_no_scan(pools);
	stacks_init(pools->sites, MAX_SITES);
	return 0;
}

void objects_exit(void)
{
	vfree(pools);
}

static void drop(struct object *object)
{
	hash_del(&object->link);
	atomic_dec(&object->site->users);
	object->site = NULL;
	hlist_add_head(&object->link, &unused);
}

void object_gone(enum object_type type, const void *address)
{
	unsigned long key = (unsigned long)address, flags;
	struct object *object;

	if (hlist_empty(&objects[hash_min(key, HASH_BITS(objects))]))
		return;
	raw_spin_lock_irqsave(&lock, flags);
	hash_for_each_possible(objects, object, link, key) {
		if (object->address == key && object->type == type) {
			drop(object);
			break;
		}
	}
	raw_spin_unlock_irqrestore(&lock, flags);
}

/*
 * The tracepoint names only the callback, which several notifiers may share. So each entry counts
 * the unregistrations of its callback in its size field, and the last one drops all the entries.
 */
void notifier_gone(const void *callback)
{
	unsigned long key = (unsigned long)callback, flags;
	unsigned int entries = 0, undone = 0;
	struct hlist_node *next;
	struct object *object;

	raw_spin_lock_irqsave(&lock, flags);
	hash_for_each_possible(objects, object, link, key) {
		if (object->address == key) {
			entries++;
			undone = max(undone, ++object->size);
		}
	}
	hash_for_each_possible_safe(objects, object, next, link, key)
		if (object->address == key && undone >= entries)
			drop(object);
	raw_spin_unlock_irqrestore(&lock, flags);
}

/* Bulk frees, as by kfree_rcu(), hit no tracepoint, but KASAN's shadow memory shows them. */
#ifdef CONFIG_KASAN_GENERIC
static bool is_free_slab_object(const u8 *address, size_t size)
{
	return *(s8 *)kasan_mem_to_shadow(address) < 0;
}
#else
/* So does the red zone of slub_debug=Z. KFENCE makes a freed object unreadable. */
static bool is_free_slab_object(const u8 *address, size_t size)
{
	u8 byte;

	if (size > KMALLOC_MAX_CACHE_SIZE && PAGE_ALIGNED(address))
		return false;
	if (!PageSlab(virt_to_head_page(address)) || copy_from_kernel_nofault(&byte, address, 1))
		return true;
	return !copy_from_kernel_nofault(&byte, address - 1, 1) && byte == SLUB_RED_INACTIVE;
}
#endif

static bool is_freed(const struct object *object)
{
	return object->type == OBJECT_SLAB &&
	       is_free_slab_object((void *)object->address, object->size);
}

/* Whether a page of a slab belongs to one tracked object, and so to no other. */
bool object_owns_page(const void *page)
{
	struct object *object;
	unsigned long flags;
	bool owns = false;

	raw_spin_lock_irqsave(&lock, flags);
	for_each_object(object)
		owns |= object->type == OBJECT_SLAB && object->size > PAGE_SIZE / 2 &&
			(unsigned long)page - object->address < object->size;
	raw_spin_unlock_irqrestore(&lock, flags);
	return owns;
}

/*
 * A removed sysfs node lives on while a cached inode refers to it. The first word of its rb_node
 * then points to itself. An empty list_head differs in that two words do so.
 */
static bool is_removed_node(const struct object *object)
{
	struct kernfs_node *node = (void *)object->address;
	struct rb_node link;

	return object->type == OBJECT_SLAB && object->size == sizeof(*node) &&
	       !copy_from_kernel_nofault(&link, &node->rb, sizeof(link)) &&
	       link.__rb_parent_color == (unsigned long)&node->rb &&
	       link.rb_right != &node->rb;
}

static void drop_freed(void)
{
	struct object *object;

	for_each_object(object)
		if (is_freed(object))
			drop(object);
}

void drop_freed_objects(void)
{
	unsigned long flags;

	raw_spin_lock_irqsave(&lock, flags);
	drop_freed();
	raw_spin_unlock_irqrestore(&lock, flags);
}

void object_made(enum object_type type, const void *address, size_t size)
{
	struct site *site = current_site();
	struct object *object = NULL;
	unsigned long flags;

	if (!site)
		return;
	raw_spin_lock_irqsave(&lock, flags);
	if (hlist_empty(&unused) && nr_taken == MAX_OBJECTS && !tracker_full)
		drop_freed();
	if (!hlist_empty(&unused)) {
		object = hlist_entry(unused.first, struct object, link);
		hlist_del(&object->link);
	} else if (nr_taken < MAX_OBJECTS) {
		object = &pools->objects[nr_taken++];
	}
	if (object) {
		object->address = (unsigned long)address;
		object->site = site;
		atomic_inc(&site->users);
		object->size = size;
		object->type = type;
		hash_add(objects, &object->link, object->address);
	} else {
		tracker_full = true;
	}
	raw_spin_unlock_irqrestore(&lock, flags);
}

static bool is_left(const struct object *object)
{
	return site_is_unloaded(object->site) && !is_freed(object) && !is_removed_node(object);
}

/* Whether an object points to unloaded code, such as an interrupt handler. */
static bool is_dangling(const struct object *object)
{
	unsigned long *words = (unsigned long *)object->address;
	size_t i, count = min_t(size_t, object->size, PAGE_SIZE) / sizeof(*words);

	if (!IS_ENABLED(CONFIG_KASAN_GENERIC) || object->type != OBJECT_SLAB)
		return false;
	for (i = 0; i < count; i++)
		if (points_into_module(object->site, READ_ONCE_NOCHECK(words[i])))
			return true;
	return false;
}

void show_objects(struct seq_file *file)
{
	struct object *object;
	unsigned long flags;
	struct site *site;

	raw_spin_lock_irqsave(&lock, flags);
	for_each_object(object) {
		if (!is_left(object))
			continue;
		site = object->site;
		if (object->type == OBJECT_NOTIFIER) {
			seq_printf(file, "notifier %lx %u\n", object->address, object->size);
			show_site(file, site);
			continue;
		}
		site->objects++;
		site->bytes += object->size;
		site->dangling = site->dangling || is_dangling(object);
	}
	for_each_object(object) {
		site = object->site;
		if (!site->objects)
			continue;
		seq_printf(file, "%s %lu %lu %d\n", object->type == OBJECT_PAGES ? "pages" : "memory",
			   site->objects, site->bytes, site->dangling);
		show_site(file, site);
		site->objects = 0;
		site->bytes = 0;
		site->dangling = false;
	}
	raw_spin_unlock_irqrestore(&lock, flags);
}

void forget_objects(void)
{
	struct object *object;
	unsigned long flags;

	raw_spin_lock_irqsave(&lock, flags);
	for_each_object(object)
		if (site_is_unloaded(object->site))
			drop(object);
	raw_spin_unlock_irqrestore(&lock, flags);
}
