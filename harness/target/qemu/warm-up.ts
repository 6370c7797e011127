import { constants } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Agent } from '../../agent/agent.js';
import { listings, workers } from '../../agent/protocol.js';
import { closeCall, openCall, readCall } from '../../agent/syscall.js';

const teardownFiles = ['/sys/kernel/rcu_expedited', '/proc/sys/vm/mem_profiling', '/proc/sys/kernel/tainted'];

/**
 * Makes the requests of a plain test that change nothing. The agent takes their page faults and the kernel fills its
 * caches now, and not in every machine that is restored later, where the emulator would have to translate that code.
 */
export async function warmUp(agent: Agent): Promise<void> {
  for (const request of [openCall(0, '/dev/zero', constants.O_RDONLY), readCall(0, 1), closeCall(0)])
    await agent.call(workers.test, request);
  await agent.call(workers.admin, { op: 'list', ints: [listings.written], data: ['/dev'] });
  for (const file of teardownFiles) await agent.readText(file);
  await settle();
}

/** Gives the kernel time for the work that it has put off, which every restored machine would otherwise repeat. */
export const settle = (): Promise<void> => sleep(50);
