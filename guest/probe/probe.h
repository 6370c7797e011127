/* SPDX-License-Identifier: GPL-2.0 */
/* The host's copies of these types are in harness/run/probe/ and build/modules/instrument/. */
#ifndef PROBE_H
#define PROBE_H

#include <linux/module.h>
#include <linux/sched.h>

/* The commands of the probe's file, as ioctl numbers. */
enum command {
	PROBE_MARK = 0x6b00,	/* (whether to record operands from now on); returns the events */
	PROBE_FILL,		/* (byte for uninitialized memory) */
	PROBE_PLAN,		/* (struct plan) */
	PROBE_JOIN,		/* (actor | JOIN_PATIENT); returns at the actor's first turn */
	PROBE_END,		/* (actor) */
	PROBE_FINISH,		/* waits until both actors have ended; returns the events */
};

/* Each comment has the form: detail; a, b. */
enum event_type {
	EVENT_MARK,		/* ; the work done since the last mark */
	EVENT_EDGE,		/* in the traced task; the previous block */
	EVENT_COMPARE,		/* size; the operands */
	EVENT_CONSTANT,		/* size; a constant, and what it was compared with */
	EVENT_USER_READ,	/* ; address, size */
	EVENT_USER_WRITE,	/* ; address, size */
	EVENT_TEXT,		/* 2 * part + operand; 16 bytes of a string that was compared */
	EVENT_ALLOCATION,
	EVENT_READ,		/* role; address, size */
	EVENT_WRITE,		/* role; address, size */
	EVENT_ALSO_READ,	/* role; a call's second operand, as address and size */
	EVENT_SWITCH,		/* the actor pauses before this site, as planned */
	EVENT_BLOCKED,		/* the actor cannot go on, so the other takes its turn */
	EVENT_LOST,		/* some accesses were not recorded */
};

/* What a kernel function does with its arguments. */
enum role {
	ROLE_PLAIN,		/* not a call: a load or a store */
	ROLE_MARKED,		/* not a call: an atomic or volatile access */
	ROLE_ENTRY,		/* not a call: the start of a callback */
	ROLE_OTHER,
	ROLE_COPY_IN,		/* (to, user, size) */
	ROLE_COPY_OUT,		/* (user, from, size) */
	ROLE_DUP_USER,		/* (user, size) */
	ROLE_GET_USER,		/* the address is in %rax */
	ROLE_PUT_USER,		/* the address is in %rcx */
	ROLE_READ_BUFFER,	/* simple_read_from_buffer() */
	ROLE_WRITE_BUFFER,	/* simple_write_to_buffer() */
	ROLE_COMPARE,		/* (string, string) */
	ROLE_COMPARE_N,		/* (bytes, bytes, size) */
	ROLE_MATCH,		/* (strings, count, string) */
	ROLE_MOVE,		/* (to, from, size) */
	ROLE_SET,		/* (to, byte, size) */
	ROLE_FREE,		/* (object) */
	ROLE_CACHE_FREE,	/* (cache, object) */
	ROLE_LOCK,		/* sleeps for an exclusive lock */
	ROLE_SPIN,		/* spins for an exclusive lock */
	ROLE_READ_SPIN,		/* spins until a rwlock has no writer */
	ROLE_UNLOCK,
	ROLE_WAIT,		/* waits for another task, or for a running callback */
	ROLE_SLEEP,		/* sleeps, and ends by itself unless a callback holds it up */
	ROLE_DELAY,		/* only lets time pass */
	ROLE_MSLEEP,		/* (ms) */
	ROLE_ARM,		/* (timer) */
	ROLE_RAISE,		/* (tasklet) */
	ROLE_QUEUE,		/* (cpu, workqueue, work) */
	ROLE_QUEUE_DELAYED,	/* (cpu, workqueue, work, delay) */
	ROLE_PRINT,
	ROLE_ALLOCATE,
};

struct event {
	/* The low half of the address in the module to which the hook returns. */
	u32 site;
	u8 type, actor;
	u16 detail;
	u64 a, b;
};

/* The registers at a call into the kernel, as the thunk in the module under test saved them. */
struct call {
	unsigned long args[6], rax, r10, r11, return_address;
};

#define MAX_SWITCHES	4
#define JOIN_PATIENT	2

/* A schedule for actors 0 and 1. */
struct plan {
	u32 first;
	/* If not 0, actor 1 is the modules' own callbacks, and is awaited for this long. */
	u32 background_ms;
	/* Whether actor 0 awaits the callbacks after its own end too. */
	u32 linger;
	u32 nr_switches;
	/* In order: the actor pauses when it comes to the site for the nth time. */
	struct { u32 actor, site, nth; } switches[MAX_SWITCHES];
};

/* main.c */
void record(struct event event);
unsigned int nr_events(void);

/* coverage.c */
extern struct task_struct *traced;
extern bool with_operands;
extern unsigned int nr_marks;
extern unsigned long work_done;
int coverage_init(void);
long mark(bool operands);
void kernrig_block(void);

static inline bool is_traced(void)
{
	return current == traced && in_task();
}

/* operands.c */
void kernrig_compare(u64 a, u64 b, unsigned int size, bool constant);
void kernrig_cases(u64 value, const u64 *cases);
bool kernrig_learn(const struct call *call, enum role role);

/* uninitialized.c */
extern u8 kernrig_pattern;
int fill_with(u8 pattern);
void check_initialized(unsigned long site, const void *bytes, size_t size);

/* accesses.c */
void kernrig_access(void *address, size_t size, bool write, enum role role);
bool kernrig_call(const struct call *call, enum role role);
void *kernrig_memmove(void *to, const void *from, size_t size);
void *kernrig_memset(void *to, int byte, size_t size);

/* schedule.c */
extern bool scheduling;
int plan_schedule(const struct plan *plan);
int join_schedule(unsigned int actor, bool patient);
int end_actor(unsigned int actor);
int finish_schedule(void);
void abandon_schedule(void);

/* points.c */
bool reach_point(struct event *event);
void note_arming(void);
bool in_background(void);
void end_callback(void);
void kernrig_switch(void);

static inline bool task_is_active(struct task_struct *task)
{
	return task_is_running(task) || READ_ONCE(task->on_cpu);
}

/* callbacks.c */
void forget_callbacks(void);
bool callback_is_active(void);
void kernrig_enter(void);
void kernrig_leave(void);

#endif
