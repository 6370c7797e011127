// SPDX-License-Identifier: MIT
/*
 * OP_REPEAT makes the same system calls for many rounds, without a round trip to the host.
 *
 * The request holds two frames for each call: the OP_SYSCALL, and the replies that the host
 * accepts. The loop stops at the first other reply and sends it back, so no call follows one that
 * may have failed. It also stops after the round in which its time runs out.
 */
#include "agent.h"

/* The integers of the second frame. An ERRNO of -1 accepts any errno. */
enum { ERRNO, LOWEST, HIGHEST, SAME_DATA, EXTRA };

struct call {
	struct request request, accepted;
};

int64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static bool is_accepted(const struct request *accepted, int64_t result, int error,
			const struct reply *answer)
{
	const int64_t *ints = accepted->ints;
	size_t size = answer->data.end;

	if ((ints[ERRNO] >= 0 && error != ints[ERRNO]) || result < ints[LOWEST] ||
	    result > ints[HIGHEST] || memcmp(answer->extra, ints + EXTRA, sizeof(answer->extra)))
		return false;
	return !ints[SAME_DATA] || (size == accepted->header.size &&
				    (!size || !memcmp(answer->data.bytes, accepted->data, size)));
}

/* Returns whether the answer was accepted. If not, its frame is added to @unexpected. */
static bool make_call(const struct call *call, struct reply *answer, struct buffer *unexpected)
{
	int64_t result;
	int error;

	memset(answer->extra, 0, sizeof(answer->extra));
	answer->data.end = 0;
	result = handle_syscall(&call->request, answer);
	error = result == -1 ? errno : 0;
	if (is_accepted(&call->accepted, result, error, answer))
		return true;
	frame_add_reply(unexpected, &call->request, result, error, answer);
	return false;
}

/* Returns the number of calls whose replies were accepted. */
int64_t handle_repeat(const struct request *request, struct reply *reply)
{
	struct buffer frames = { .bytes = request->data, .end = request->header.size };
	int64_t end = now_ms() + request->ints[1], count = 0, done = 0;
	struct reply answer = { 0 };
	struct buffer list = { 0 };
	struct call *calls;

	for (; frame_size(&frames); count++) {
		struct call call;

		frame_take(&frames, &call.request);
		frame_take(&frames, &call.accepted);
		buffer_add(&list, &call, sizeof(call));
	}
	calls = (struct call *)list.bytes;
	while (done < request->ints[0] * count &&
	       make_call(&calls[done % count], &answer, &reply->data))
		if (++done % count == 0 && now_ms() >= end)
			break;

	for (int i = 0; i < count; i++) {
		free(calls[i].request.data);
		free(calls[i].accepted.data);
	}
	free(calls);
	free(answer.data.bytes);
	return done;
}
