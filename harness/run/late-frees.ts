import { basename } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Agent } from '../agent/agent.js';
import { type CallSite, callSites } from '../findings/call-sites.js';
import type { Report } from '../findings/finding.js';
import { parseReports } from '../findings/parse.js';
import type { Watcher } from './job.js';
import type { Session } from './session.js';

/** A count that has not fallen in so many looks will not. A look is slow where the guest is. */
const mostIdleLooks = 3;

/** Lockdep has one of these keys for each workqueue, and drops it just before that is freed. Once off, it counts none. */
async function countKeys(agent: Agent): Promise<number | undefined> {
  const keys = /dynamic-keys: +(\d+).*debug_locks: +1/s.exec((await agent.readText('/proc/lockdep_stats')) ?? '');
  return keys ? Number(keys[1]) : undefined;
}

function isAt({ kind, location }: Report, { location: site, statement }: CallSite): boolean {
  if (kind !== 'leak' || !location || location.module !== site.module) return false;
  const offset = location.line - site.line;
  return basename(location.file) === basename(site.file) && offset >= 0 && offset < statement.split('\n').length;
}

/**
 * Allocation profiling puts a workqueue down to the module that made it, but destroy_workqueue() returns before the
 * kernel frees it, so an unload may report it. Such a report is dropped once no workqueue is left over.
 */
export class LateFrees implements Watcher {
  #sites?: Promise<CallSite[]>;
  #before?: number;

  async beforeLoad({ agent, modules }: Session): Promise<undefined> {
    this.#sites ??= Promise.all(modules.symbols.map((it) => callSites(it, /^alloc_workqueue_noprof$/))).then((all) =>
      all.flat(),
    );
    if ((await this.#sites).length > 0) this.#before ??= await countKeys(agent);
  }

  async afterUnload({ agent, refuted }: Session): Promise<undefined> {
    const [sites = [], before] = [await this.#sites, this.#before];
    if (before === undefined) return;
    const suspects = parseReports(agent.log.lines).filter((report) => sites.some((site) => isAt(report, site)));
    if (suspects.length === 0) return;
    for (let [least, idle] = [Number.POSITIVE_INFINITY, 0]; least > before; ) {
      if (idle === mostIdleLooks) return;
      await sleep(100);
      const count = (await countKeys(agent)) ?? least;
      [least, idle] = count < least ? [count, 0] : [least, idle + 1];
    }
    for (const { index } of suspects) refuted.add(index);
  }
}
