import { errnoName } from '../../../agent/errno.js';
import { counted } from '../../../base/counted.js';
import { symbolsOf } from '../../engine/evidence.js';
import type { Session } from '../../engine/session.js';
import type { Detector, Job } from '../../plan/job.js';
import { slabDebug } from '../boot-checks.js';
import { dropUndecidedWorkqueues, refuteLateFrees } from './late-frees.js';
import { allocationTracking } from './leak-detectors.js';
import type { Leftovers } from './leftovers.js';
import { readTracker, resetTracker } from './tracker.js';
import { directLeaks, helperLeaks, notifiersLeft, registrationsLeft, suspectMemory } from './tracker-reports.js';

const mostLogged = 20;

/** Asks the tracker what the modules left behind. That is fast, and only what the tracker lists is examined further. */
export class Tracking implements Detector {
  readonly name?: string;

  /** Without `leftovers`, only leaks are looked for. */
  constructor(private readonly leftovers?: Leftovers) {
    this.name = leftovers?.name;
  }

  async beforeLoad(session: Session): Promise<string | undefined> {
    const errno = await resetTracker(session.agent);
    if (errno !== 0) return `cannot start tracking the modules: ${errnoName(errno)}`;
    return this.leftovers?.beforeLoad(session);
  }

  async afterSteps(session: Session): Promise<undefined> {
    return this.leftovers?.afterSteps(session);
  }

  async afterUnload(session: Session, job: Job): Promise<string | undefined> {
    const symbols = symbolsOf(job.kernel, session.modules.symbols);
    const lists = await readTracker(session.agent, symbols);
    if (!lists) return 'cannot read what the modules left behind; debugfs must stay mounted on /sys/kernel/debug';
    const { unfreed, full } = lists;
    for (const { objects, stack } of unfreed.slice(0, mostLogged))
      session.record([`${counted(objects, 'object')} left by:`, ...stack].join('\n'));
    if (this.leftovers) {
      await this.leftovers.afterUnload(session, job, lists);
      const { reports, notes } = await notifiersLeft(lists.notifiers, symbols);
      for (const report of reports) session.report(report);
      session.notes.push(...notes);
    }
    if (lists.threads.length > 0 && unfreed.length > 0) {
      const text = 'a thread is still inside an unloaded module, so kernrig did not wait to see what else is left';
      return void session.notes.push({ code: 'unchecked', text });
    }
    if (this.leftovers) for (const report of registrationsLeft(unfreed)) session.report(report);
    const directReported = job.leaks === allocationTracking;
    if (directReported) for (const report of directLeaks(unfreed)) session.report(report);
    // Without KASAN or red zones, the tracker cannot see that an object was freed in bulk.
    if (job.leaks && (job.kernel.config.has('KASAN_GENERIC') || job.detectors.includes(slabDebug))) {
      const scanned = job.leaks.name === 'kmemleak';
      for (const report of helperLeaks(unfreed, { scanned })) session.report(report);
      session.suspects.push(...suspectMemory(unfreed, { directReported }));
    }
    await refuteLateFrees(session, lists, symbols);
    session.lateFreesKnown = true;
    const text = 'the modules held too many objects at once for all to be tracked; "leaks: kmemleak" has no such limit';
    if (full) session.notes.push({ code: 'unchecked', text });
    return undefined;
  }

  async ended(session: Session, { kernel }: Job): Promise<void> {
    if (!session.lateFreesKnown) await dropUndecidedWorkqueues(session, symbolsOf(kernel, session.modules.symbols));
  }
}
