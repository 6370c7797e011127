// SPDX-License-Identifier: MIT
/*
 * Makes the same system calls round after round, with no word from the host.
 *
 * The request holds two frames for each call: the call, and the answers that the host is known to
 * accept. At the first other answer it stops and sends that back, so no call follows one that
 * may have failed. It also stops after the round in which its time runs out.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "agent.h"

/* The integers of the second frame. An errno of -1 stands for any. */
enum { ERRNO, LOWEST, HIGHEST, EXTRA, SAME_DATA };

struct call {
	struct request request, accepted;
};

static int64_t now_ms(void)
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
	    result > ints[HIGHEST] || answer->extra[0] != ints[EXTRA])
		return false;
	return !ints[SAME_DATA] || (size == accepted->header.size &&
				    (!size || !memcmp(answer->data.bytes, accepted->data, size)));
}

/* Returns whether the answer was accepted. If not, its frame is added to @unjudged. */
static bool make_call(const struct call *call, struct reply *answer, struct buffer *unjudged)
{
	int64_t result;
	int error;

	answer->extra[0] = answer->extra[1] = answer->data.end = 0;
	result = lane_handlers[call->request.header.op](&call->request, answer);
	error = result == -1 ? errno : 0;
	if (is_accepted(&call->accepted, result, error, answer))
		return true;
	frame_add_reply(unjudged, &call->request, result, error, answer);
	return false;
}

/* Returns how many calls were answered as accepted. */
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
