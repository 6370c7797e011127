/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TRACKER_H
#define TRACKER_H

#include <linux/module.h>
#include <linux/seq_file.h>

#define MAX_FRAMES	40

enum object_type { OBJECT_SLAB, OBJECT_PERCPU, OBJECT_PAGES, OBJECT_NOTIFIER };

/* A call path from a tracked module into the kernel. */
struct site {
	struct hlist_node link;
	/* Innermost first. The last frame is the module's. */
	unsigned long frames[MAX_FRAMES];
	unsigned int nr_frames;
	unsigned int load;
	/* The number of tracked objects. A site with none is reused once its module is unloaded. */
	atomic_t users;
	/* The last frame as text, since its address has no symbol once the module is unloaded. */
	char caller[160];
	/* Scratch totals for show_objects(). */
	unsigned long objects, bytes;
	bool dangling;
};

/* stacks.c */
void stacks_init(struct site *pool, unsigned int size);
void track_module(struct module *mod);
void reclaim_sites(void);
void record_threads_in(struct module *mod);
void untrack_module(struct module *mod);
struct site *current_site(void);
bool site_is_unloaded(const struct site *site);
bool points_into_module(const struct site *site, unsigned long address);
void show_site(struct seq_file *file, const struct site *site);
void show_threads(struct seq_file *file);
void forget_threads(void);

/* objects.c */
int objects_init(void);
void objects_exit(void);
void object_made(enum object_type type, const void *address, size_t size);
void object_gone(enum object_type type, const void *address);
void notifier_gone(const void *callback);
bool object_owns_page(const void *page);
void drop_freed_objects(void);
void show_objects(struct seq_file *file);
void forget_objects(void);

/* mappings.c */
int check_mappings(void);
void show_mapping(struct seq_file *file);

/* timers.c */
struct hrtimer;
void on_timer_start(void *data, struct timer_list *timer);
void on_hrtimer_start(void *data, struct hrtimer *timer);
void log_pending_timers(void);

/* Set once a table was too small, so that something went unrecorded. */
extern bool tracker_full;

#endif
