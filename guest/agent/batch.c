// SPDX-License-Identifier: MIT
/* OP_BATCH makes many system calls without a round trip to the host, and sends all replies. */
#include "agent.h"

int64_t handle_batch(const struct request *request, struct reply *reply)
{
	struct buffer frames = { .bytes = request->data, .end = request->header.size };
	int64_t wait_ms = request->ints[0], count = 0, armed = 0;
	struct reply answer = { 0 };
	timer_t timer = start_interrupting(wait_ms);

	for (; frame_size(&frames); count++) {
		struct request call;
		int64_t result;

		/* Setting a timer is slower than most calls, so calls share one for a while. */
		if (now_ms() - armed > wait_ms / 4) {
			armed = now_ms();
			interrupt_after(timer, wait_ms);
		}
		frame_take(&frames, &call);
		memset(answer.extra, 0, sizeof(answer.extra));
		answer.data.end = 0;
		result = handle_syscall(&call, &answer);
		if (!request->ints[1])
			answer.data.end = 0;
		frame_add_reply(&reply->data, &call, result, result == -1 ? errno : 0, &answer);
		free(call.data);
	}
	timer_delete(timer);
	free(answer.data.bytes);
	return count;
}
