// SPDX-License-Identifier: GPL-2.0
/*
 * Each open file has a kfifo of its own, so readers steal nothing from each
 * other and a slow one holds up nobody. A FIFO holds records: a time stamp and
 * then a frame or a move. A record goes in whole or not at all, and comes out
 * only when its last byte has reached user space.
 */
#include <linux/kfifo.h>
#include <linux/list.h>
#include <linux/mutex.h>
#include <linux/slab.h>
#include <linux/spinlock.h>
#include <linux/uaccess.h>
#include <linux/wait.h>

#include "feed.h"
#include "params.h"

struct record {
	u64 stamp;
	char data[KXO_FRAME_SIZE];	/* only the protocol's share is queued */
};

struct kxo_reader {
	enum kxo_protocol protocol;
	wait_queue_head_t wait;

	/* Under feed_lock. */
	struct list_head link;
	u32 game;		/* compact: the game that is being sent */
	u8 sent;		/* and how many of its moves were */

	struct mutex read_lock;	/* admits one read at a time; guards offset */
	size_t offset;		/* how much of the oldest record's data was read */

	spinlock_t lock;	/* guards the rest; nests inside either mutex */
	bool over;
	u64 stamp;
	DECLARE_KFIFO_PTR(fifo, u8);
	u8 storage[];
};

/* Guards the list, and what a new reader is told of the match. */
static DEFINE_MUTEX(feed_lock);
static LIST_HEAD(readers);
static bool match_over;

static size_t data_size(const struct kxo_reader *reader)
{
	return reader->protocol == KXO_CLASSIC ? KXO_FRAME_SIZE : 1;
}

static size_t record_size(const struct kxo_reader *reader)
{
	return offsetof(struct record, data) + data_size(reader);
}

static bool push(struct kxo_reader *reader, const struct record *record)
{
	size_t size = record_size(reader);
	bool fits;

	/* Left to itself, kfifo_in() would store as much as there is room for. */
	spin_lock(&reader->lock);
	fits = kfifo_avail(&reader->fifo) >= size;
	if (fits)
		kfifo_in(&reader->fifo, (const u8 *)record, size);
	spin_unlock(&reader->lock);
	return fits;
}

/* A frame shows the whole board, so the next makes up for one that is lost. */
static bool send_frame(struct kxo_reader *reader, const struct kxo_game *game)
{
	struct record record = { .stamp = game->stamps[game->board.filled - 1] };

	kxo_draw(game->board, record.data);
	return push(reader, &record);
}

/*
 * A move means nothing without those before it, so a reader gets all that it
 * lacks of this game. It may miss the end of a game, but never the middle.
 */
static bool send_moves(struct kxo_reader *reader, const struct kxo_game *game)
{
	struct record record;

	if (reader->game != game->number) {
		reader->game = game->number;
		reader->sent = 0;
	}
	for (; reader->sent < game->board.filled; reader->sent++) {
		record.stamp = game->stamps[reader->sent];
		record.data[0] = game->moves[reader->sent];
		if (!push(reader, &record))
			return false;
	}
	return true;
}

unsigned int kxo_feed_send(const struct kxo_game *game)
{
	struct kxo_reader *reader;
	unsigned int full = 0;

	mutex_lock(&feed_lock);
	list_for_each_entry(reader, &readers, link) {
		if (reader->protocol == KXO_CLASSIC)
			full += !send_frame(reader, game);
		else
			full += !send_moves(reader, game);
		wake_up_interruptible(&reader->wait);
	}
	mutex_unlock(&feed_lock);
	return full;
}

void kxo_feed_set_over(bool over)
{
	struct kxo_reader *reader;

	mutex_lock(&feed_lock);
	match_over = over;
	list_for_each_entry(reader, &readers, link) {
		spin_lock(&reader->lock);
		reader->over = over;
		spin_unlock(&reader->lock);
		wake_up_interruptible(&reader->wait);
	}
	mutex_unlock(&feed_lock);
}

struct kxo_reader *kxo_reader_create(enum kxo_protocol protocol)
{
	size_t size = kxo_params.fifo_size;
	struct kxo_reader *reader;

	reader = kvzalloc(struct_size(reader, storage, size), GFP_KERNEL_ACCOUNT);
	if (!reader)
		return NULL;
	if (kfifo_init(&reader->fifo, reader->storage, size)) {
		kvfree(reader);
		return NULL;
	}
	reader->protocol = protocol;
	init_waitqueue_head(&reader->wait);
	mutex_init(&reader->read_lock);
	spin_lock_init(&reader->lock);

	mutex_lock(&feed_lock);
	reader->over = match_over;
	list_add_tail(&reader->link, &readers);
	mutex_unlock(&feed_lock);
	return reader;
}

void kxo_reader_destroy(struct kxo_reader *reader)
{
	mutex_lock(&feed_lock);
	list_del(&reader->link);
	mutex_unlock(&feed_lock);

	mutex_destroy(&reader->read_lock);
	kvfree(reader);
}

/* One look at both, or the last move could slip in between "empty" and "over". */
static __poll_t events(struct kxo_reader *reader)
{
	__poll_t mask = 0;

	spin_lock(&reader->lock);
	if (!kfifo_is_empty(&reader->fifo))
		mask |= EPOLLIN | EPOLLRDNORM;
	if (reader->over)
		mask |= EPOLLHUP;
	spin_unlock(&reader->lock);
	return mask;
}

static bool peek(struct kxo_reader *reader, struct record *record)
{
	bool found;

	spin_lock(&reader->lock);
	found = kfifo_out_peek(&reader->fifo, (u8 *)record, record_size(reader));
	spin_unlock(&reader->lock);
	return found;
}

/* Notes that @size more bytes of the oldest record were delivered. */
static void consume(struct kxo_reader *reader, struct record *record, size_t size)
{
	reader->offset = (reader->offset + size) % data_size(reader);

	spin_lock(&reader->lock);
	reader->stamp = record->stamp;
	if (!reader->offset)
		WARN_ON_ONCE(!kfifo_out(&reader->fifo, (u8 *)record, record_size(reader)));
	spin_unlock(&reader->lock);
}

/* Copies out what is queued, and splits a frame only if not even one fits. */
static ssize_t drain(struct kxo_reader *reader, char __user *buf, size_t count)
{
	struct record record;
	ssize_t done = 0;

	if (mutex_lock_interruptible(&reader->read_lock))
		return -ERESTARTSYS;
	while (peek(reader, &record)) {
		size_t size = data_size(reader) - reader->offset;

		if (done && size > count - done)
			break;
		size = min(size, count);
		if (copy_to_user(buf + done, record.data + reader->offset, size)) {
			done = done ?: -EFAULT;
			break;
		}
		consume(reader, &record, size);
		done += size;
	}
	mutex_unlock(&reader->read_lock);
	return done;
}

ssize_t kxo_reader_read(struct kxo_reader *reader, char __user *buf, size_t count, bool block)
{
	if (!count)
		return 0;

	/* A thread that shares the file may empty the FIFO first: go round. */
	for (;;) {
		ssize_t done = drain(reader, buf, count);

		if (done || events(reader) == EPOLLHUP)
			return done;
		if (!block)
			return -EAGAIN;
		if (wait_event_interruptible(reader->wait, events(reader)))
			return -ERESTARTSYS;
	}
}

__poll_t kxo_reader_poll(struct kxo_reader *reader, struct file *file, poll_table *table)
{
	poll_wait(file, &reader->wait, table);
	return events(reader);
}

u64 kxo_reader_stamp(struct kxo_reader *reader)
{
	u64 stamp;

	spin_lock(&reader->lock);
	stamp = reader->stamp;
	spin_unlock(&reader->lock);
	return stamp;
}
