// SPDX-License-Identifier: GPL-2.0
/*
 * Races between two system calls. Load this only in a virtual machine.
 *
 * Each race has its own node, /dev/race-NAME, which works correctly for one caller at a time.
 * With fixed=1 it is correct for any number.
 */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

static bool fixed;
module_param(fixed, bool, 0444);
MODULE_PARM_DESC(fixed, "Run the correct twin of each race");

/* Guards the opens and closes, and in the twins whatever has no lock of its own. */
static DEFINE_MUTEX(guard);

static void lock_if_fixed(void)
{
	if (fixed)
		mutex_lock(&guard);
}

static void unlock_if_fixed(void)
{
	if (fixed)
		mutex_unlock(&guard);
}

static ssize_t give(char __user *to, size_t count, loff_t *pos, char value)
{
	return simple_read_from_buffer(to, count, pos, &value, 1);
}

/* Check, then use. */
static char *note;

static ssize_t use_read(struct file *file, char __user *to, size_t count, loff_t *pos)
{
	char value = '-';

	lock_if_fixed();
	if (note)
		value = *note;
	unlock_if_fixed();
	return give(to, count, pos, value);
}

static ssize_t use_write(struct file *file, const char __user *from, size_t count, loff_t *pos)
{
	char *fresh = kstrdup("+", GFP_KERNEL);

	lock_if_fixed();
	kfree(xchg(&note, fresh));
	unlock_if_fixed();
	return count;
}

/* A double free. A write makes the draft, and a read discards it. */
static char *draft;

static ssize_t free_read(struct file *file, char __user *to, size_t count, loff_t *pos)
{
	lock_if_fixed();
	kfree(draft);
	draft = NULL;
	unlock_if_fixed();
	return 0;
}

static ssize_t free_write(struct file *file, const char __user *from, size_t count, loff_t *pos)
{
	char *fresh = kzalloc(8, GFP_KERNEL);

	lock_if_fixed();
	if (cmpxchg(&draft, NULL, fresh))
		kfree(fresh);
	unlock_if_fixed();
	return count;
}

/* A lost update, which harms nothing but the answer. */
static DEFINE_SPINLOCK(tally_lock);
static u8 tally;

static ssize_t count_read(struct file *file, char __user *to, size_t count, loff_t *pos)
{
	return give(to, count, pos, '0' + READ_ONCE(tally));
}

static ssize_t count_write(struct file *file, const char __user *from, size_t count, loff_t *pos)
{
	if (fixed)
		spin_lock_irq(&tally_lock);
	WRITE_ONCE(tally, tally + 1);
	if (fixed)
		spin_unlock_irq(&tally_lock);
	return count;
}

/* A reference count that is dropped and tested in two steps. */
static struct session { atomic_t users; } *session;

static int ref_open(struct inode *inode, struct file *file)
{
	mutex_lock(&guard);
	if (!session || !atomic_inc_not_zero(&session->users)) {
		session = kzalloc(sizeof(*session), GFP_KERNEL);
		if (session)
			atomic_set(&session->users, 1);
	}
	file->private_data = session;
	mutex_unlock(&guard);
	return file->private_data ? 0 : -ENOMEM;
}

static int ref_release(struct inode *inode, struct file *file)
{
	struct session *own = file->private_data;

	if (fixed) {
		if (!atomic_dec_and_test(&own->users))
			return 0;
	} else {
		atomic_dec(&own->users);
		if (atomic_read(&own->users))
			return 0;
	}
	mutex_lock(&guard);
	if (session == own)
		session = NULL;
	mutex_unlock(&guard);
	kfree(own);
	return 0;
}

/* A list. A write adds an entry, and a read takes one. */
static LIST_HEAD(entries);

static ssize_t list_read(struct file *file, char __user *to, size_t count, loff_t *pos)
{
	struct list_head *entry = NULL;

	lock_if_fixed();
	if (!list_empty(&entries)) {
		entry = entries.next;
		list_del(entry);
	}
	unlock_if_fixed();
	kfree(entry);
	return 0;
}

static ssize_t list_write(struct file *file, const char __user *from, size_t count, loff_t *pos)
{
	struct list_head *entry = kmalloc(sizeof(*entry), GFP_KERNEL);

	if (!entry)
		return -ENOMEM;
	lock_if_fixed();
	list_add_tail(entry, &entries);
	unlock_if_fixed();
	return count;
}

/* An object that is published before it is initialized. Only the first write makes it. */
static struct label { const char *text; } *label;

static ssize_t publish_read(struct file *file, char __user *to, size_t count, loff_t *pos)
{
	struct label *seen = smp_load_acquire(&label); /* pairs with the cmpxchg() below */

	return give(to, count, pos, seen ? *seen->text : '-');
}

static ssize_t publish_write(struct file *file, const char __user *from, size_t count, loff_t *pos)
{
	struct label *fresh = kzalloc(sizeof(*fresh), GFP_KERNEL);

	if (!fresh)
		return -ENOMEM;
	if (fixed)
		fresh->text = "+";
	if (cmpxchg(&label, NULL, fresh))
		kfree(fresh);
	else if (!fixed)
		fresh->text = "+";
	return count;
}

/* A lock that is dropped too early. */
static DEFINE_SPINLOCK(page_lock);
static char *page;

static ssize_t early_read(struct file *file, char __user *to, size_t count, loff_t *pos)
{
	char *seen, value = '-';

	spin_lock(&page_lock);
	seen = page;
	if (fixed && seen)
		value = seen[0];
	spin_unlock(&page_lock);
	if (!fixed && seen)
		value = *seen;
	return give(to, count, pos, value);
}

static ssize_t early_write(struct file *file, const char __user *from, size_t count, loff_t *pos)
{
	char *other = kstrdup("+", GFP_KERNEL);

	spin_lock(&page_lock);
	swap(page, other);
	spin_unlock(&page_lock);
	kfree(other);
	return count;
}

/*
 * A race that needs two switches. The reader must pass the flag before the writer sets it, and go
 * on while the writer is between the size and the pointer.
 */
static char *small, *large, *table;
static size_t table_size;
static bool growing;
static unsigned int table_users;

static int grow_open(struct inode *inode, struct file *file)
{
	mutex_lock(&guard);
	if (!table_users++) {
		table = small;
		table_size = 8;
	}
	mutex_unlock(&guard);
	return 0;
}

static int grow_release(struct inode *inode, struct file *file)
{
	mutex_lock(&guard);
	table_users--;
	mutex_unlock(&guard);
	return 0;
}

static ssize_t grow_read(struct file *file, char __user *to, size_t count, loff_t *pos)
{
	char value = '-';
	size_t size;

	lock_if_fixed();
	if (!READ_ONCE(growing)) {
		size = READ_ONCE(table_size);
		value = READ_ONCE(table)[size - 1];
	}
	unlock_if_fixed();
	return give(to, count, pos, value);
}

static ssize_t grow_write(struct file *file, const char __user *from, size_t count, loff_t *pos)
{
	lock_if_fixed();
	if (!xchg(&growing, true)) {
		WRITE_ONCE(table_size, 12);
		WRITE_ONCE(table, large);
		WRITE_ONCE(growing, false);
	}
	unlock_if_fixed();
	return count;
}

#define NODE(_name, ...) {								\
	.minor = MISC_DYNAMIC_MINOR,							\
	.name = "race-" _name,								\
	.fops = &(const struct file_operations) { .owner = THIS_MODULE, __VA_ARGS__ },	\
}

static struct miscdevice nodes[] = {
	NODE("use", .read = use_read, .write = use_write),
	NODE("free", .read = free_read, .write = free_write),
	NODE("count", .read = count_read, .write = count_write),
	NODE("ref", .open = ref_open, .release = ref_release),
	NODE("list", .read = list_read, .write = list_write),
	NODE("publish", .read = publish_read, .write = publish_write),
	NODE("early", .read = early_read, .write = early_write),
	NODE("grow", .open = grow_open, .release = grow_release, .read = grow_read,
	     .write = grow_write),
};

static void clean_up(size_t nr_nodes)
{
	struct list_head *entry, *next;

	while (nr_nodes--)
		misc_deregister(&nodes[nr_nodes]);
	list_for_each_safe(entry, next, &entries)
		kfree(entry);
	kfree(note);
	kfree(draft);
	kfree(label);
	kfree(page);
	kfree(small);
	kfree(large);
}

static int __init races_init(void)
{
	int error;
	size_t i;

	small = kzalloc(8, GFP_KERNEL);
	large = kzalloc(12, GFP_KERNEL);
	for (i = 0; i < ARRAY_SIZE(nodes); i++) {
		error = small && large ? misc_register(&nodes[i]) : -ENOMEM;
		if (error) {
			clean_up(i);
			return error;
		}
	}
	return 0;
}

static void __exit races_exit(void)
{
	clean_up(ARRAY_SIZE(nodes));
}

module_init(races_init);
module_exit(races_exit);

MODULE_DESCRIPTION("Races between two system calls");
MODULE_LICENSE("GPL");
