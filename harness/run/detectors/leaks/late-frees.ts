import { basename } from 'node:path';
import { parseReports } from '../../../findings/parse.js';
import type { Report, Symbols } from '../../../findings/report.js';
import { type CallSite, callSites } from '../../../findings/source/call-sites.js';
import { symbolise } from '../../../findings/source/symbolise.js';
import type { Session } from '../../engine/session.js';
import type { TrackerLists } from './tracker.js';

/** The allocators whose objects the tracker sees. It does not see pages or bulk allocations. */
const tracked = /^_*(?:k[vm]+alloc\w*|kmemdup|kmem_cache_alloc(?:_lru|_node)?|alloc_workqueue)_noprof$/;

const leakReports = ({ agent }: Session): Report[] =>
  parseReports(agent.log.lines).filter(({ kind }) => kind === 'leak');

const allCallSites = async ({ modules }: Symbols, callees: RegExp): Promise<CallSite[]> =>
  (await Promise.all(modules.map((module) => callSites(module, callees)))).flat();

function isAt({ location }: Report, { location: site, statement }: CallSite): boolean {
  if (!location || location.module !== site.module) return false;
  const offset = location.line - site.line;
  return basename(location.file) === basename(site.file) && offset >= 0 && offset < statement.split('\n').length;
}

/**
 * Allocation profiling reads its counts right after the exit function. The kernel frees some memory later than that,
 * such as a workqueue after destroy_workqueue() has returned. This drops the reports of memory that is gone by now.
 */
export async function refuteLateFrees(session: Session, lists: TrackerLists, symbols: Symbols): Promise<void> {
  const reports = leakReports(session);
  if (reports.length === 0 || lists.full) return;
  const sites = await allCallSites(symbols, tracked);
  const callers = lists.unfreed.filter(({ callee }) => tracked.test(callee)).map(({ frames }) => frames.slice(-1));
  const holding = await Promise.all(
    callers.map((frames) => symbolise({ kind: 'leak', title: '', text: '', index: 0, fatal: false, frames }, symbols)),
  );
  const mayHold = ({ location }: CallSite): boolean =>
    holding.some(({ file, line }) => !file || (basename(file) === basename(location.file) && line === location.line));
  for (const report of reports) {
    const own = sites.filter((site) => isAt(report, site));
    if (own.length > 0 && !own.some(mayHold)) session.refuted.add(report.index);
  }
}

/** Drops the reports of workqueues when a trial has ended before the tracker could tell whether they were freed later. */
export async function dropUndecidedWorkqueues(session: Session, symbols: Symbols): Promise<void> {
  const reports = leakReports(session);
  if (reports.length === 0) return;
  const sites = await allCallSites(symbols, /^alloc_workqueue_noprof$/);
  for (const report of reports) if (sites.some((site) => isAt(report, site))) session.refuted.add(report.index);
}
