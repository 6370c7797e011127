import { basename } from 'node:path';
import { parseReports } from '../../../findings/parse.js';
import type { Report, Symbols } from '../../../findings/report.js';
import { type CallSite, callSites } from '../../../findings/source/call-sites.js';
import { symbolise } from '../../../findings/source/symbolise.js';
import type { Session } from '../../engine/session.js';
import type { TrackerLists } from './tracker.js';

/** The allocators whose objects the tracker sees. It does not see pages or bulk allocations. */
const tracked = /^_*(?:k[vm]+alloc\w*|kmemdup|kmem_cache_alloc(?:_lru|_node)?|alloc_workqueue)_noprof$/;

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
  const reports = parseReports(session.agent.log.lines).filter(({ kind }) => kind === 'leak');
  if (reports.length === 0 || lists.full) return;
  const sites = (await Promise.all(symbols.modules.map((module) => callSites(module, tracked)))).flat();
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
