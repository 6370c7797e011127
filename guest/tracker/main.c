// SPDX-License-Identifier: GPL-2.0
/*
 * Tracks the modules that are loaded after this one, and lists what they leave behind.
 *
 * Reading /sys/kernel/debug/kernrig_tracker gives records that end in an empty line. Each is a
 * heading and a stack, innermost frame first:
 *
 *   memory OBJECTS BYTES DANGLING	allocated below a module that is now unloaded
 *   pages OBJECTS BYTES DANGLING	the same from the page allocator, on a kernel without KASAN
 *   notifier CALLBACK UNDONE		registered by such a module
 *   thread NAME			was in a module when its exit function had run
 *   mapping USE OFFSET			a page that a driver must not map, and its mmap handler
 *   full				a table was too small, so the list may lack some
 *
 * Writing "wait" waits for what is freed after a grace period, and "forget" empties the list.
 * "mappings" checks the writer's mappings, and fails with ERANGE if one is bad.
 * harness/run/detectors/leaks/tracker.ts is the other side.
 */
#include <linux/debugfs.h>
#include <linux/fs.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/tracepoint.h>
#include <linux/uaccess.h>

#include "tracker.h"

bool tracker_full;

/*
 * The tracepoints' later arguments differ between releases, so probes declare only the first few.
 */
static void on_kmalloc(void *data, unsigned long caller, const void *address, size_t size)
{
	if (ZERO_OR_NULL_PTR(address))
		return;
	/* The previous object at this address may have been freed in bulk, which is not traced. */
	object_gone(OBJECT_SLAB, address);
	object_made(OBJECT_SLAB, address, size);
}

static void on_cache_alloc(void *data, unsigned long caller, const void *address,
			   struct kmem_cache *cache)
{
	on_kmalloc(data, caller, address, kmem_cache_size(cache));
}

static void on_free(void *data, unsigned long caller, const void *address)
{
	object_gone(OBJECT_SLAB, address);
}

/* A kernel with KASAN has other means to find leaks. */
#ifndef CONFIG_KASAN
static void on_page_alloc(void *data, struct page *page, unsigned int order)
{
	if (page)
		object_made(OBJECT_PAGES, page_address(page), PAGE_SIZE << order);
}

static void on_page_free(void *data, struct page *page)
{
	object_gone(OBJECT_PAGES, page_address(page));
	/* This may be a large kmalloc() that is freed in bulk. */
	object_gone(OBJECT_SLAB, page_address(page));
}
#endif

static void on_percpu_alloc(void *data, unsigned long caller, bool reserved, bool atomic,
			    size_t size, size_t align, void *base, int offset)
{
	object_made(OBJECT_PERCPU, base + offset, size);
}

static void on_percpu_free(void *data, void *base, int offset)
{
	object_gone(OBJECT_PERCPU, base + offset);
}

static void on_notifier_register(void *data, void *callback)
{
	object_made(OBJECT_NOTIFIER, callback, 0);
}

static void on_notifier_unregister(void *data, void *callback)
{
	notifier_gone(callback);
}

/* The probes for frees are registered first, so that no tracked object's free can be missed. */
static struct probe {
	const char *name;
	void *function;
	/* Notifiers have tracepoints since Linux 6.4. */
	bool optional;
	struct tracepoint *tracepoint;
} probes[] = {
	{ "kfree", on_free },
	{ "kmem_cache_free", on_free },
	{ "percpu_free_percpu", on_percpu_free },
	{ "notifier_unregister", on_notifier_unregister, true },
#ifndef CONFIG_KASAN
	{ "mm_page_free", on_page_free },
	{ "mm_page_alloc", on_page_alloc },
#endif
	{ "kmalloc", on_kmalloc },
	{ "kmem_cache_alloc", on_cache_alloc },
	{ "percpu_alloc_percpu", on_percpu_alloc },
	{ "notifier_register", on_notifier_register, true },
	{ "timer_start", on_timer_start },
	{ "hrtimer_start", on_hrtimer_start },
};

static void find_probe(struct tracepoint *tracepoint, void *unused)
{
	struct probe *probe;

	for (probe = probes; probe < probes + ARRAY_SIZE(probes); probe++)
		if (!strcmp(probe->name, tracepoint->name))
			probe->tracepoint = tracepoint;
}

/* Removes the probes before @end. */
static void remove_probes(struct probe *end)
{
	while (end-- > probes)
		if (end->tracepoint)
			tracepoint_probe_unregister(end->tracepoint, end->function, NULL);
	tracepoint_synchronize_unregister();
}

static int add_probes(void)
{
	struct probe *probe;
	int error;

	for_each_kernel_tracepoint(find_probe, NULL);
	for (probe = probes; probe < probes + ARRAY_SIZE(probes); probe++) {
		if (probe->tracepoint)
			error = tracepoint_probe_register(probe->tracepoint, probe->function, NULL);
		else
			error = probe->optional ? 0 : -ENOENT;
		if (error) {
			remove_probes(probe);
			return error;
		}
	}
	return 0;
}

static int on_module(struct notifier_block *block, unsigned long state, void *mod)
{
	if (state == MODULE_STATE_COMING) {
		drop_freed_objects();
		reclaim_sites();
		track_module(mod);
	} else if (state == MODULE_STATE_GOING) {
		record_threads_in(mod);
		untrack_module(mod);
		log_pending_timers();
	}
	return NOTIFY_OK;
}

static struct notifier_block module_block = { .notifier_call = on_module };

static int show(struct seq_file *file, void *unused)
{
	if (tracker_full)
		seq_puts(file, "full\n\n");
	show_mapping(file);
	show_threads(file);
	show_objects(file);
	return 0;
}

static int tracker_open(struct inode *inode, struct file *file)
{
	return single_open(file, show, NULL);
}

static void drop_dentries(struct super_block *block, void *unused)
{
	shrink_dcache_sb(block);
}

/*
 * A cached dentry keeps a removed entry of /proc alive. drop_caches does not help, because the
 * shrinker of /proc takes only half of its objects, and so never the last.
 *
 * kfree_rcu() frees in batches, up to seconds later. Modules cannot call kvfree_rcu_barrier(),
 * but since Linux 6.12 kmem_cache_destroy() does.
 */
static void wait_for_frees(void)
{
	struct file_system_type *proc = get_fs_type("proc");

	if (proc)
		iterate_supers_type(proc, drop_dentries, NULL);
	kmem_cache_destroy(kmem_cache_create("kernrig_barrier", sizeof(long), 0, 0, NULL));
	rcu_barrier();
}

static ssize_t tracker_write(struct file *file, const char __user *text, size_t size, loff_t *pos)
{
	char command;

	if (!size || get_user(command, text))
		return -EFAULT;
	if (command == 'm')
		return check_mappings() ?: size;
	if (command == 'w') {
		wait_for_frees();
	} else {
		forget_threads();
		forget_objects();
		tracker_full = false;
	}
	return size;
}

static const struct file_operations tracker_fops = {
	.owner = THIS_MODULE,
	.open = tracker_open,
	.read = seq_read,
	.write = tracker_write,
	.llseek = seq_lseek,
	.release = single_release,
};

/* There is no exit function: the module stays loaded for as long as the kernel runs. */
static int __init tracker_init(void)
{
	int error = objects_init();

	if (error)
		return error;
	error = add_probes();
	if (error)
		goto free_objects;
	error = register_module_notifier(&module_block);
	if (error)
		goto remove_probes;
	debugfs_create_file(KBUILD_MODNAME, 0600, NULL, NULL, &tracker_fops);
	return 0;

remove_probes:
	remove_probes(probes + ARRAY_SIZE(probes));
free_objects:
	objects_exit();
	return error;
}
module_init(tracker_init);

MODULE_DESCRIPTION("Lists what unloaded modules left behind");
MODULE_LICENSE("GPL");
/* The kernel logs only the first out-of-tree taint, which should name the module under test. */
MODULE_INFO(intree, "Y");
