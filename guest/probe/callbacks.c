// SPDX-License-Identifier: GPL-2.0
/* Follows the module's timers, tasklets, work and threads into and out of its functions. */
#include "probe.h"

#define MAX_CONTEXTS	16

/* A callback or thread of the background that is inside the module. */
static struct context {
	struct task_struct *task;
	unsigned int level;
	int depth;
} contexts[MAX_CONTEXTS];

void forget_callbacks(void)
{
	memset(contexts, 0, sizeof(contexts));
}

/* Whether any of them is running. The caller holds the RCU read lock. */
bool callback_is_active(void)
{
	struct context *context;
	struct task_struct *task;

	for (context = contexts; context < contexts + MAX_CONTEXTS; context++) {
		task = READ_ONCE(context->task);
		if (task && (context->level || task_is_active(task)))
			return true;
	}
	return false;
}

static struct context *current_context(bool create)
{
	unsigned int level = interrupt_context_level();
	struct context *context;

	if (!in_background())
		return NULL;
	for (context = contexts; context < contexts + MAX_CONTEXTS; context++)
		if (context->task == current && context->level == level && context->depth)
			return context;
	for (context = contexts; create && context < contexts + MAX_CONTEXTS; context++) {
		if (cmpxchg(&context->task, NULL, current))
			continue;
		context->level = level;
		return context;
	}
	return NULL;
}

void kernrig_enter(void)
{
	struct context *context = current_context(true);

	if (context && !context->depth++)
		reach_point(&(struct event){ _RET_IP_, EVENT_READ, .detail = ROLE_ENTRY });
}
EXPORT_SYMBOL(kernrig_enter);

void kernrig_leave(void)
{
	struct context *context = current_context(false);

	if (!context || --context->depth)
		return;
	/* A thread of the module only returns from a function here, and goes on. */
	if (!in_task() || current->flags & PF_WQ_WORKER)
		end_callback();
	WRITE_ONCE(context->task, NULL);
}
EXPORT_SYMBOL(kernrig_leave);
