import { setTimeout as sleep } from 'node:timers/promises';
import { errnoName } from '../../../agent/errno.js';
import type { Kernel } from '../../../build/kernel/kernel.js';
import { parseKmemleak } from '../../../findings/kmemleak.js';
import type { LeakCheck } from '../../../spec/suite/leak-check.js';
import type { Session } from '../../engine/session.js';
import type { Detector } from '../../plan/job.js';
import { slabDebug } from '../boot-checks.js';
import { canTrack } from './tracker.js';

/** The kernel itself logs the memory that a module holds at unload, so this only checks that profiling was on. */
const allocationProfiling: Detector = {
  name: 'alloc-profiling',
  async afterUnload({ agent, modules }) {
    if (modules.all.length === 0 || (await agent.readText('/proc/sys/vm/mem_profiling'))?.trim() === '1')
      return undefined;
    return 'allocation profiling is switched off, so leaks were not looked for; switch it on, or say "leaks: off"';
  },
};

/** The tracker reports these leaks. It needs the red zones of `slabDebug`, and cannot be loaded on a runner's own kernel. */
export const allocationTracking: Detector = { name: 'alloc-tracking' };

const kmemleakFile = '/sys/kernel/debug/kmemleak';
/** kmemleak ignores an object that is younger than 5 s when a scan starts. */
const minimumAgeMs = 5200;

/** kmemleak reports an object only after two scans have seen the same bytes in it. */
async function scanTwice(session: Session): Promise<string | undefined> {
  const { agent } = session;
  const aged = sleep(minimumAgeMs, undefined, { ref: false });
  for (const ready of [undefined, aged]) {
    await ready;
    const errno = await agent.writeSetting(kmemleakFile, 'scan');
    if (errno !== 0) return `kmemleak does not scan (${errnoName(errno)}), so leaks were not looked for`;
  }
  const text = await agent.readText(kmemleakFile);
  if (text === undefined) return `cannot read ${kmemleakFile}, so leaks were not looked for`;
  for (const report of parseKmemleak(text)) session.report(report);
  return undefined;
}

const kmemleak: Detector = {
  name: 'kmemleak',
  // The slab allocator's per-CPU arrays keep pointers to what they last handed out, which hides those objects
  // from the scan. Any debug flag switches the arrays off; red zones are the cheapest.
  cmdline: 'kmemleak=on slub_debug=Z,kmalloc-* kmemleak.min_unref_scans=1',
  slowdown: 3,
  extraMs: 180_000,
  afterUnload: scanTwice,
};

/** Stands in for allocation profiling, which covers only modules, so a suite without modules needs no scan. */
const kmemleakForModules: Detector = {
  ...kmemleak,
  afterUnload: async (session) => (session.modules.all.length > 0 ? scanTwice(session) : undefined),
};

/** The leak detector for a kernel that boots with some checks. A string says why the requested one is unavailable. */
export function chooseLeakDetector(
  check: LeakCheck,
  kernel: Kernel,
  checks: Detector[],
): Detector | string | undefined {
  const { config } = kernel;
  const hasKmemleak = config.has('DEBUG_KMEMLEAK') && config.has('DEBUG_FS');
  if (check === 'off') return undefined;
  if (check === 'kmemleak')
    return hasKmemleak ? kmemleak : 'leaks: kmemleak needs CONFIG_DEBUG_KMEMLEAK=y, as in the debug profile';
  if (config.has('MEM_ALLOC_PROFILING_ENABLED_BY_DEFAULT')) return allocationProfiling;
  if (checks.includes(slabDebug) && canTrack(kernel)) return allocationTracking;
  return hasKmemleak ? kmemleakForModules : undefined;
}
