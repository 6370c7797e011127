import { basename } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Agent } from '../../../agent/agent.js';
import type { GuestTask } from '../../../agent/tasks.js';
import { culprit } from '../../../findings/frames.js';
import type { RawFrame } from '../../../findings/report.js';
import { likelyCall } from '../../../findings/source/call-sites.js';
import { locationOrError } from '../../../findings/source/unplaced.js';
import type { Session } from '../../engine/session.js';
import type { Detector, Job } from '../../plan/job.js';
import { characterDrivers, everywhere, type Inventory, list, newDrivers, outermostNew } from '../listings.js';
import { families, madeBy, makesNodes, numberMakers, singleNodeMakers, threadMakers } from './makers.js';
import { passesThrough, type TrackerLists } from './tracker.js';

/** The kernel starts and ends pool workers as it sees fit. A `kworker/R-` is the rescuer of one workqueue. */
const pooled = /^kworker\/(?!R-)/;

async function kernelThreads(agent: Agent): Promise<GuestTask[]> {
  const { tasks } = await agent.tasks();
  return tasks.filter(({ kernelThread, name, state }) => kernelThread && !pooled.test(name) && !'ZX'.includes(state));
}

/**
 * Reports a leftover. Its line is that of the modules' only call of a maker, or else comes from the stack in
 * `evidence`.
 */
async function report(
  session: Session,
  { what, name, makers }: { what: string; name: string; makers: RegExp[] },
  evidence?: { frames: RawFrame[] },
  lines: string[] = [],
): Promise<void> {
  const { symbols } = session.modules;
  const stem = name.replace(/^kworker\/R-|[-_/\d]+$/g, '');
  const sites = Promise.all(
    makers.map((callees) => likelyCall(symbols, callees, ({ statement }) => statement.includes(`"${stem}`))),
  );
  const title = `${what} outlives its module`;
  const text = [title, ...lines.slice(0, 50)].join('\n');
  const place = await locationOrError(sites.then((found) => found.find(Boolean)?.location));
  session.report({ kind: 'leftover', title, text, frames: evidence?.frames ?? [], ...place, fatal: false });
}

/** A pool worker is reported by the work item that it runs. */
function reportThread(
  session: Session,
  name: string,
  tracked?: { frames: RawFrame[]; stack: string[] },
): Promise<void> {
  const leftover = pooled.test(name)
    ? { what: `the work item that runs ${culprit(tracked?.frames ?? [])}`, name, makers: [] }
    : { what: `the thread ${name}`, name, makers: [threadMakers] };
  return report(session, leftover, tracked, tracked?.stack);
}

/** Lists a machine's nodes, device numbers and kernel threads. */
export async function takeInventory(session: Session): Promise<Inventory> {
  const { agent } = session;
  const threads = (await kernelThreads(agent)).map(({ name }) => name);
  return { threads, paths: await list(agent, everywhere(session)), drivers: await characterDrivers(agent) };
}

/** Decides when a test takes the inventory of its machine. */
export interface LeftoverPlan {
  /** Holds the inventory for all machines that start out alike, so that it is taken once. */
  shared: { inventory?: Inventory };
  /** Whether to take the inventory even if the tracker found nothing. */
  always: boolean;
  /** Whether the test is to run many times. */
  repeated: boolean;
  /**
   * Takes the inventory of a second machine without the modules, so that a clean test needs none. Runners lack this.
   */
  listTwin?: (job: Job) => Promise<Inventory>;
}

/** Finds the nodes, device numbers and kernel threads that are still there once the suite's modules are unloaded. */
export class Leftovers implements Detector {
  readonly name = 'leftover';
  /**
   * The paths that the modules create. Once they are known, only they are checked, because a full listing is too slow
   * for a sweep.
   */
  #made?: string[];
  #startsThreads = true;

  constructor(private readonly plan: LeftoverPlan) {}

  async beforeLoad(session: Session): Promise<undefined> {
    const { always, listTwin, shared } = this.plan;
    if (listTwin && !always) return;
    shared.inventory ??= await takeInventory(session);
    session.inventory = shared.inventory;
  }

  async afterSteps(session: Session): Promise<undefined> {
    const [{ agent }, before] = [session, session.inventory];
    if (!before || !this.plan.always || !this.plan.repeated || this.#made) return;
    const made = outermostNew(before.paths, await list(agent, everywhere(session)));
    // If the steps unloaded the modules themselves, the listing does not show which paths the modules create.
    if (made.length === 0) return;
    this.#made = made;
    this.#startsThreads = (await newThreads(agent, before)).length > 0;
  }

  /**
   * Unless `always` is set, this reports only what the tracker ties to a module, and so nothing that a step created.
   */
  async afterUnload(session: Session, job: Job, lists?: TrackerLists): Promise<undefined> {
    const { agent, modules } = session;
    const { always, listTwin } = this.plan;
    const { threads = [], unfreed = [] } = lists ?? {};
    for (const thread of threads) await reportThread(session, thread.name, thread);
    // A thread that wakes in unloaded code crashes the kernel, and a listing takes long enough for that to happen.
    if (!always && (threads.length > 0 || !unfreed.some(makesNodes))) return;
    const loaded = await list(
      agent,
      modules.all.map(({ name }) => `/sys/module/${name}/refcnt`),
    );
    if (loaded.size > 0)
      return void session.notes.push({
        code: 'unchecked',
        text: 'a module is still loaded, so leftovers were not looked for',
      });
    const before = session.inventory ?? ((await listTwin?.(job)) as Inventory);

    const [thread, number] = [madeBy([threadMakers], unfreed), madeBy([numberMakers], unfreed)];
    for (const name of (always ? this.#startsThreads : thread) ? await threadsLeft(agent, before) : [])
      if (!threads.some((it) => name.startsWith(it.name))) await reportThread(session, name, thread);
    for (const { name } of always || number ? newDrivers(before.drivers, await characterDrivers(agent)) : [])
      await report(session, { what: `the device number of ${name}`, name, makers: [numberMakers] }, number);
    const left = outermostNew(before.paths, await list(agent, this.#made ?? everywhere(session)));
    for (const { allocators, sorts } of families) {
      const nodes = unfreed.filter((it) => makesNodes(it) && passesThrough(it, allocators));
      const all = left.filter((path) => sorts.some(({ paths }) => paths.test(path)));
      const sort = sorts.find(
        ({ paths, makers }) => all.some((it) => paths.test(it)) && (always || madeBy(makers, nodes)),
      );
      const path = sort && all.find((it) => sort.paths.test(it));
      // The listing leaves out the kernel's largest folders, so only the tracker knows of a node there.
      const unlisted = path || threads.length > 0 ? undefined : madeBy([singleNodeMakers], nodes);
      if (unlisted)
        await report(
          session,
          { what: `the node of ${unlisted.callee}()`, name: '', makers: [] },
          unlisted,
          unlisted.stack,
        );
      if (!path) continue;
      const made = madeBy(sort.makers, nodes);
      // A module's only call of a maker is not the culprit if the tracker saw another function make the node.
      const makers = sort.makers.slice(0, 2).filter((callees) => !made || callees.test(made.callee));
      const leftover = { what: path, name: basename(path), makers };
      await report(
        session,
        leftover,
        made,
        all.map((it) => `left: ${it}`),
      );
    }
  }
}

async function newThreads(agent: Agent, before: Inventory): Promise<GuestTask[]> {
  return (await kernelThreads(agent)).filter(({ name }) => !before.threads.includes(name));
}

/** The names of the new kernel threads. A running thread may be about to exit, so it gets a few seconds. */
async function threadsLeft(agent: Agent, before: Inventory): Promise<Set<string>> {
  for (let looks = 1; ; looks++) {
    const left = await newThreads(agent, before);
    if (looks === 30 || left.every(({ state }) => state !== 'R')) return new Set(left.map(({ name }) => name));
    await sleep(100);
  }
}
