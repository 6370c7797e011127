// SPDX-License-Identifier: GPL-2.0
/*
 * Each move travels the way that a device's event does:
 *
 *   on_tick()      hard interrupt   may not sleep; raises the bottom half
 *   on_softirq()   soft interrupt   may not sleep; queues the two work items
 *   think()        process          searches a copy of the board, unlocked
 *   draw()         process          plays the move, sends it, sets the timer
 *
 * The workqueue is ordered, and only draw() sets the timer again, so one move
 * is under way at a time however long a search takes.
 */
#include <linux/delay.h>
#include <linux/ktime.h>
#include <linux/mutex.h>
#include <linux/random.h>
#include <linux/sched.h>
#include <linux/slab.h>

#include "ai.h"
#include "compat.h"
#include "feed.h"
#include "match.h"
#include "params.h"

static struct hrtimer timer;
static struct kxo_bh bottom_half;
static struct workqueue_struct *queue;
static struct work_struct think_work, draw_work;

/* While a match runs only the work items use these, and never both at once. */
static struct kxo_ai ai;
static int choice;

/* Guards all of match. The feed's locks nest inside it. */
static DEFINE_MUTEX(match_lock);
static struct {
	bool running;	/* a device is open; breathe() reads this unlocked */
	bool ticking;	/* a move is under way */
	bool over;	/* the last game has been played */
	struct kxo_control control;
	struct kxo_stats stats;
	struct kxo_game game;
} match = {
	.control = { .display = true, .resume = true },
};

static enum hrtimer_restart on_tick(struct hrtimer *unused)
{
	kxo_bh_schedule(&bottom_half);
	return HRTIMER_NORESTART;
}

static void on_softirq(struct kxo_bh *unused)
{
	queue_work(queue, &think_work);
	queue_work(queue, &draw_work);
}

/* A long search neither hogs its CPU nor holds up the last close. */
static bool breathe(void)
{
	cond_resched();
	return READ_ONCE(match.running);
}

static void think(struct work_struct *unused)
{
	struct kxo_board board;
	u32 game;

	mutex_lock(&match_lock);
	board = match.game.board;
	game = match.game.number;
	mutex_unlock(&match_lock);

	choice = kxo_ai_choose(&ai, game, board);
}

/* Whether play stands between two games, and the second is not to begin. */
static bool is_over(void)
{
	if (match.game.board.filled || !match.stats.moves)
		return false;
	return match.control.end || (kxo_params.games && match.game.number >= kxo_params.games);
}

static bool may_move(void)
{
	return match.running && match.control.resume && !match.over;
}

/* Acts on a change to match: tells readers of an end, or sets the timer. */
static void proceed(void)
{
	lockdep_assert_held(&match_lock);

	if (match.over != is_over()) {
		match.over = !match.over;
		kxo_feed_set_over(match.over);
	}
	if (may_move() && !match.ticking) {
		match.ticking = true;
		hrtimer_start(&timer, ns_to_ktime((u64)kxo_params.tick_us * NSEC_PER_USEC),
			      HRTIMER_MODE_REL);
	}
}

static void play(int cell)
{
	unsigned int delay_us = READ_ONCE(kxo_params.delay_us);
	struct kxo_game *game = &match.game;
	int index = game->board.filled;
	enum kxo_result result;

	lockdep_assert_held(&match_lock);

	game->board = kxo_play(game->board, cell);
	game->moves[index] = kxo_encode_move(game->board, cell);
	result = kxo_result(game->board);
	match.stats.moves++;

	/* From here to a reader's return is the latency that xo-latency reports. */
	game->stamps[index] = ktime_get_ns();
	if (delay_us)
		udelay(delay_us);
	if (match.control.display)
		match.stats.overflows += kxo_feed_send(game);

	if (result != KXO_UNDECIDED) {
		match.stats.results[result]++;
		game->number++;
		game->board = kxo_opening(game->number);
	}
}

static void draw(struct work_struct *unused)
{
	mutex_lock(&match_lock);
	/* A move that was overtaken by a pause is found again after it. */
	if (choice >= 0 && may_move())
		play(choice);
	match.ticking = false;
	proceed();
	mutex_unlock(&match_lock);
}

void kxo_match_start(void)
{
	ai.seed = kxo_params.seed ?: get_random_u32();

	mutex_lock(&match_lock);
	match.game = (struct kxo_game){ .board = kxo_opening(0) };
	match.stats = (struct kxo_stats){};
	match.ticking = false;
	WRITE_ONCE(match.running, true);
	proceed();
	mutex_unlock(&match_lock);
}

void kxo_match_stop(void)
{
	mutex_lock(&match_lock);
	WRITE_ONCE(match.running, false);
	mutex_unlock(&match_lock);

	/* Nothing sets the timer now. Stop each stage before the one it feeds. */
	hrtimer_cancel(&timer);
	kxo_bh_finish(&bottom_half);
	flush_workqueue(queue);
}

void kxo_match_set_control(struct kxo_control control)
{
	mutex_lock(&match_lock);
	match.control = control;
	proceed();
	mutex_unlock(&match_lock);
}

struct kxo_control kxo_match_control(void)
{
	struct kxo_control control;

	mutex_lock(&match_lock);
	control = match.control;
	mutex_unlock(&match_lock);
	return control;
}

struct kxo_stats kxo_match_stats(void)
{
	struct kxo_stats stats;

	mutex_lock(&match_lock);
	stats = match.stats;
	mutex_unlock(&match_lock);
	return stats;
}

int kxo_match_init(void)
{
	ai.iterations = kxo_params.iterations;
	ai.depth = kxo_params.depth;
	ai.breathe = breathe;

	ai.nodes = kvcalloc(ai.iterations + 1, sizeof(*ai.nodes), GFP_KERNEL);
	if (!ai.nodes)
		return -ENOMEM;
	ai.table = kvcalloc(KXO_TABLE_SIZE, sizeof(*ai.table), GFP_KERNEL);
	if (!ai.table)
		goto free_nodes;
	queue = alloc_ordered_workqueue("kxo", 0);
	if (!queue)
		goto free_table;

	kxo_timer_setup(&timer, on_tick);
	kxo_bh_setup(&bottom_half, on_softirq);
	INIT_WORK(&think_work, think);
	INIT_WORK(&draw_work, draw);
	return 0;

free_table:
	kvfree(ai.table);
free_nodes:
	kvfree(ai.nodes);
	return -ENOMEM;
}

void kxo_match_exit(void)
{
	destroy_workqueue(queue);
	kvfree(ai.table);
	kvfree(ai.nodes);
}
