// SPDX-License-Identifier: GPL-2.0
/* Records the addresses of the tracked modules, and finds their frames on stacks. */
#include <linux/hashtable.h>
#include <linux/jhash.h>
#include <linux/kasan.h>
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>
#include <linux/stacktrace.h>
#include <linux/version.h>
#ifdef CONFIG_X86
#include <asm/unwind.h>
#endif

#include "tracker.h"

#define MAX_LOADED	64
#define MAX_LOADS	1024
#define MAX_THREADS	16

/* The modules that are loaded now, each with the sequence number of its load. */
static struct {
	struct module __rcu *mod;
	unsigned int load;
} loaded[MAX_LOADED];
static unsigned int nr_loaded, nr_loads;

/* The text ranges of the most recent loads. */
static struct {
	unsigned long start, size;
} code[MAX_LOADS];

/* Guards the tables in this file, except that "loaded" is read under RCU. */
static DEFINE_RAW_SPINLOCK(lock);
static DEFINE_HASHTABLE(sites, 10);
static HLIST_HEAD(unused_sites);
static struct site *next_site, *end_of_sites;

static char threads[MAX_THREADS][2048];
static unsigned int nr_threads;

void stacks_init(struct site *pool, unsigned int size)
{
	next_site = pool;
	end_of_sites = pool + size;
}

void track_module(struct module *mod)
{
	unsigned int slot = 0, load;
	unsigned long flags;

	raw_spin_lock_irqsave(&lock, flags);
	while (slot < MAX_LOADED && rcu_access_pointer(loaded[slot].mod))
		slot++;
	if (slot == MAX_LOADED) {
		tracker_full = true;
		goto unlock;
	}
	load = nr_loads++;
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 4, 0)
	code[load % MAX_LOADS].start = (unsigned long)mod->mem[MOD_TEXT].base;
	code[load % MAX_LOADS].size = mod->mem[MOD_TEXT].size;
#else
	code[load % MAX_LOADS].start = (unsigned long)mod->core_layout.base;
	code[load % MAX_LOADS].size = mod->core_layout.text_size;
#endif
	loaded[slot].load = load;
	rcu_assign_pointer(loaded[slot].mod, mod);
	WRITE_ONCE(nr_loaded, max(nr_loaded, slot + 1));
unlock:
	raw_spin_unlock_irqrestore(&lock, flags);
}

/* The kernel waits for a grace period before it frees the module. */
void untrack_module(struct module *mod)
{
	unsigned int slot;

	for (slot = 0; slot < MAX_LOADED; slot++)
		if (rcu_access_pointer(loaded[slot].mod) == mod)
			RCU_INIT_POINTER(loaded[slot].mod, NULL);
}

/* Returns the slot of the tracked module that holds @address, or -1. Preemption must be off. */
static int slot_of(unsigned long address)
{
	unsigned int slot;

	for (slot = 0; slot < READ_ONCE(nr_loaded); slot++) {
		struct module *mod = rcu_dereference_raw(loaded[slot].mod);

		if (mod && within_module(address, mod))
			return slot;
	}
	return -1;
}

/* Unwinding is slow, so first scan the stack for a module's address. Most allocations have none. */
static bool may_be_called_by_module(void)
{
	unsigned long *word = __builtin_frame_address(0);
	unsigned long *end = task_stack_page(current) + THREAD_SIZE;

	if (!object_is_on_stack(word))
		return true;
	for (; word < end; word++)
		if (*word >= MODULES_VADDR && *word < MODULES_END &&
		    !within_module(*word, THIS_MODULE) && slot_of(*word) >= 0)
			return true;
	return false;
}

static struct site *site_for(unsigned long *frames, unsigned int count, unsigned int load)
{
	size_t size = count * sizeof(*frames);
	u32 key = jhash(frames, size, load);
	struct site *site;

	hash_for_each_possible(sites, site, link, key)
		if (site->load == load && site->nr_frames == count &&
		    !memcmp(site->frames, frames, size))
			return site;
	if (!hlist_empty(&unused_sites)) {
		site = hlist_entry(unused_sites.first, struct site, link);
		hlist_del(&site->link);
	} else if (next_site < end_of_sites) {
		site = next_site++;
	} else {
		tracker_full = true;
		return NULL;
	}
	memcpy(site->frames, frames, size);
	site->nr_frames = count;
	site->load = load;
	snprintf(site->caller, sizeof(site->caller), "%pB", (void *)frames[count - 1]);
	hash_add(sites, &site->link, key);
	return site;
}

/* Returns the call path from a tracked module to here, or NULL if no such module is a caller. */
struct site *current_site(void)
{
	unsigned long frames[MAX_FRAMES], flags;
	struct site *site = NULL;
	unsigned int count, i;
	int slot = -1;

	preempt_disable_notrace();
	count = may_be_called_by_module() ? stack_trace_save(frames, MAX_FRAMES, 0) : 0;
	/* In an interrupt, the interrupted task is not a caller. */
	count = filter_irq_stacks(frames, count);
	for (i = 0; i < count && slot < 0; i++)
		slot = slot_of(frames[i]);
	if (slot >= 0) {
		raw_spin_lock_irqsave(&lock, flags);
		site = site_for(frames, i, loaded[slot].load);
		raw_spin_unlock_irqrestore(&lock, flags);
	}
	preempt_enable_notrace();
	return site;
}

bool site_is_unloaded(const struct site *site)
{
	unsigned int slot;

	for (slot = 0; slot < nr_loaded; slot++)
		if (rcu_access_pointer(loaded[slot].mod) && loaded[slot].load == site->load)
			return false;
	return true;
}

/* Frees unused sites. Each load has its own, and a test may load a module hundreds of times. */
void reclaim_sites(void)
{
	struct hlist_node *next;
	unsigned long flags;
	struct site *site;
	int bucket;

	raw_spin_lock_irqsave(&lock, flags);
	hash_for_each_safe(sites, bucket, next, site, link) {
		if (site_is_unloaded(site) && !atomic_read(&site->users)) {
			hash_del(&site->link);
			hlist_add_head(&site->link, &unused_sites);
		}
	}
	raw_spin_unlock_irqrestore(&lock, flags);
}

/* Whether an address lay in the code of the module that a site belongs to. */
bool points_into_module(const struct site *site, unsigned long address)
{
	unsigned int load = site->load % MAX_LOADS;

	return nr_loads - site->load <= MAX_LOADS && address - code[load].start < code[load].size;
}

void show_site(struct seq_file *file, const struct site *site)
{
	unsigned int i;

	for (i = 0; i + 1 < site->nr_frames; i++)
		if (!within_module(site->frames[i], THIS_MODULE))
			seq_printf(file, " %pB\n", (void *)site->frames[i]);
	seq_printf(file, " %s\n\n", site->caller);
}

static void record_thread(struct task_struct *task, unsigned long *frames, unsigned int count)
{
	size_t size = sizeof(threads[0]), used;
	unsigned long flags;
	unsigned int i;
	char *text;

	raw_spin_lock_irqsave(&lock, flags);
	if (nr_threads < MAX_THREADS) {
		text = threads[nr_threads++];
		used = scnprintf(text, size, "thread %s\n", task->comm);
		for (i = 0; i < count; i++)
			used += scnprintf(text + used, size - used, " %pB\n", (void *)frames[i]);
	}
	raw_spin_unlock_irqrestore(&lock, flags);
}

/* Modules can call stack_trace_save_tsk() since Linux 6.7. Before that, only x86 can unwind. */
static unsigned int stack_of(struct task_struct *task, unsigned long *frames)
{
	unsigned int count = 0;

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 7, 0)
	count = stack_trace_save_tsk(task, frames, MAX_FRAMES, 0);
#elif defined(CONFIG_X86) && !defined(CONFIG_UNWINDER_GUESS)
	struct unwind_state state;

	for (unwind_start(&state, task, NULL, NULL); !unwind_done(&state) && count < MAX_FRAMES;
	     unwind_next_frame(&state))
		frames[count++] = unwind_get_return_address(&state);
#endif
	return count;
}

static unsigned long switches_of(struct task_struct *task)
{
	return READ_ONCE(task->nvcsw) + READ_ONCE(task->nivcsw);
}

/*
 * Returns the stack of a thread that stays off the CPUs while it is read, and otherwise no frames.
 * If the thread wakes, the unwinder follows stale data into the stack's red zones, so KASAN is off.
 */
static unsigned int stable_stack_of(struct task_struct *task, unsigned long *frames)
{
	unsigned long switches;
	unsigned int count, tries;

	for (tries = 0; tries < 3; tries++) {
		switches = switches_of(task);
		/* Pairs with the scheduler, which counts a switch before it clears on_cpu. */
		smp_rmb();
		if (READ_ONCE(task->on_cpu))
			continue;
		kasan_disable_current();
		count = stack_of(task, frames);
		kasan_enable_current();
		/* Reads on_cpu after the stack, and the count of switches after on_cpu. */
		smp_rmb();
		if (!smp_load_acquire(&task->on_cpu) && switches_of(task) == switches)
			return count;
	}
	return 0;
}

/* Records the kernel threads that will return into a module whose exit function has run. */
void record_threads_in(struct module *mod)
{
	unsigned long frames[MAX_FRAMES];
	struct task_struct *task;
	unsigned int count, i;

	rcu_read_lock();
	for_each_process(task) {
		if ((task->flags & (PF_KTHREAD | PF_EXITING)) != PF_KTHREAD)
			continue;
		count = stable_stack_of(task, frames);
		for (i = 0; i < count && !within_module(frames[i], mod); i++)
			;
		if (i < count)
			record_thread(task, frames, count);
	}
	rcu_read_unlock();
}

void show_threads(struct seq_file *file)
{
	unsigned int i;

	for (i = 0; i < nr_threads; i++)
		seq_printf(file, "%s\n", threads[i]);
}

void forget_threads(void)
{
	nr_threads = 0;
}
