import { errnoName } from '../../agent/errno.js';
import { ownSlot, workers } from '../../agent/protocol.js';
import { closeCall } from '../../agent/syscall.js';
import type { Session } from '../engine/session.js';
import type { Detector, Job } from '../plan/job.js';
import { CodeMap } from '../probe/code-map.js';
import { command, openProbe } from '../probe/commands.js';
import type { MergedTrials, Variants } from './variants.js';

// The host's side of guest/probe/uninitialized.c.

/** No UTF-8 text has these bytes, and neither has the kernel's own poison. */
const patterns = [0xf5, 0xc1, 0xf9, 0xf6];

/** Has the module's new memory filled with a pattern, and finds where that is copied to the user. */
class PatternWatcher implements Detector {
  /** The places that the pattern reached the user from. */
  readonly copies = new Set<string>();

  /** Only the copies in `earlier` count. With the last pattern, they are reported. */
  constructor(
    private readonly pattern: number,
    private readonly earlier?: ReadonlySet<string>,
  ) {}

  async beforeLoad({ agent }: Session): Promise<string | undefined> {
    await openProbe(agent, workers.admin);
    const { errno } = await agent.call(workers.admin, command('fill', this.pattern));
    await agent.call(workers.admin, closeCall(ownSlot));
    return errno === 0 ? undefined : `cannot fill new memory with a pattern: ${errnoName(errno)}`;
  }

  async ended(session: Session): Promise<void> {
    const map = await CodeMap.of(session.modules.symbols);
    for (const [index, { text }] of session.agent.log.lines.entries()) {
      const [, at, size, address] =
        /^kernrig_probe: pattern at byte (\d+) of (\d+), copied at 0x\w+(\w{8})$/.exec(text) ?? [];
      const site = address && map.nameOf(Number.parseInt(address, 16));
      if (!site || this.earlier?.has(`${site} ${at}`) === false) continue;
      this.copies.add(`${site} ${at}`);
      const place = this.pattern === patterns.at(-1) && (await map.linesOf([site])).get(site);
      if (!place) continue;
      const { file, line, module } = place;
      const report = {
        kind: 'infoleak' as const,
        title: `uninitialized memory reaches the user in ${place.function}`,
        text: `byte ${at} of the ${size} that are copied was never written; it may be padding in a structure`,
        ...{ frames: [], location: { file, line, module: module.name }, index, fatal: false },
      };
      session.reports.push({ report, step: session.phaseOf(index) });
    }
  }
}

/** Runs the variants of `within`. A test with `uninitialized` runs them with further patterns while a copy is suspect. */
export async function* eachPattern(job: Job, merged: MergedTrials, within: (job: Job) => Variants): Variants {
  if (!job.test.uninitialized) return yield* within(job);
  let suspects: ReadonlySet<string> | undefined;
  for (const pattern of patterns) {
    const watcher = new PatternWatcher(pattern, suspects);
    yield* within({ ...job, detectors: [watcher, ...job.detectors] });
    suspects = watcher.copies;
    if (suspects.size === 0 || merged.failures.length > 0) return;
  }
}
