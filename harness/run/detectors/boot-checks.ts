import { errnoName } from '../../agent/errno.js';
import type { Kernel } from '../../build/kernel/kernel.js';
import type { Session } from '../engine/session.js';
import type { Detector } from '../plan/job.js';

// The checks that a distribution's kernel has built in, and leaves off unless its command line asks for them.

const slabFolder = '/sys/kernel/slab';

/**
 * The slab allocator looks at an object only when it is allocated or freed, so this has it look at all of them. A cache of
 * the module's own is checked when it is destroyed.
 */
async function validateSlabs({ agent, modules }: Session): Promise<string | undefined> {
  if (modules.all.length === 0) return undefined;
  const caches = (await agent.readText('/proc/slabinfo'))?.match(/^kmalloc-\S+(?= +\d+ +[1-9])/gm);
  if (!caches) return 'cannot read /proc/slabinfo, so the slabs were not validated';
  const errors = await Promise.all(caches.map((name) => agent.writeSetting(`${slabFolder}/${name}/validate`, '1')));
  const errno = errors.find(Boolean);
  return errno ? `cannot validate the slabs in ${slabFolder}: ${errnoName(errno)}` : undefined;
}

/** Consistency checks, red zones, poisoning, and the stacks of each object's allocation and free. */
export const slabDebug: Detector = { name: 'slab-debug', cmdline: 'slub_debug=FZPU', afterUnload: validateSlabs };

const checks: { option: string; parameter: RegExp; detector: Detector }[] = [
  { option: 'SLUB_DEBUG', parameter: /\bsl[au]b_debug\b/, detector: slabDebug },
  {
    option: 'PAGE_POISONING',
    parameter: /\bpage_poison=/,
    detector: { name: 'page-poison', cmdline: 'page_poison=1' },
  },
  {
    option: 'KFENCE',
    parameter: /\bkfence\.sample_interval=/,
    detector: { name: 'kfence', cmdline: 'kfence.sample_interval=100' },
  },
];

/** The checks to switch on. One whose parameter is in the user's `cmdline` is left to the user. */
export function bootChecks({ distributed, config }: Kernel, cmdline = ''): Detector[] {
  if (!distributed || config.has('KASAN')) return [];
  return checks
    .filter(({ option, parameter }) => config.has(option) && !parameter.test(cmdline))
    .map(({ detector }) => detector);
}
