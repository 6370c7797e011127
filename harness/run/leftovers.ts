import { basename } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Agent } from '../agent/agent.js';
import type { GuestTask } from '../agent/tasks.js';
import { likelyCall } from '../findings/call-sites.js';
import { placedBy } from '../findings/unplaced.js';
import type { Watcher } from './job.js';
import type { Session } from './session.js';
import {
  type CharacterDriver,
  characterDrivers,
  everywhere,
  type Listing,
  list,
  newDrivers,
  outermostNew,
} from './survey.js';

/** A machine before the suite's modules are loaded. */
interface Before {
  paths: Listing;
  drivers: CharacterDriver[];
  threads: string[];
}

/** Sorts of node, with the calls that make them. One missing call leaves many paths, so the first sort that fits names them all. */
const sorts: { paths: RegExp; makers: RegExp[] }[][] = [
  [{ paths: /^\/proc\//, makers: [/^(proc_(create|mkdir|symlink)|_*register_sysctl)/] }],
  [{ paths: /^\/sys\/kernel\/debug\//, makers: [/^debugfs_create_dir$/, /^debugfs_create_/] }],
  [
    { paths: /^\/dev\//, makers: [/^(misc_register|device_(create(_with_groups)?|add|register)|cdev_device_add)$/] },
    { paths: /^\/sys\/class\/[^/]+$/, makers: [/^_*class_(create|register)$/] },
    {
      paths: /^\/sys\/(?!kernel\/debug\/)/,
      makers: [/^(kobject_\w*add|kset_create_and_add)$|_register(_full)?$|^device_create$/, /^sysfs_create_/],
    },
  ],
];

/** The kernel starts and ends these as it sees fit. A `kworker/R-` is the rescuer of one workqueue. */
const pooled = /^kworker\/(?!R-)/;

async function kernelThreads(agent: Agent): Promise<GuestTask[]> {
  const { tasks } = await agent.tasks();
  return tasks.filter(({ kernelThread, name, state }) => kernelThread && !pooled.test(name) && !'ZX'.includes(state));
}

async function report(
  session: Session,
  what: string,
  name: string,
  makers: RegExp[],
  all: string[] = [],
): Promise<void> {
  const { symbols } = session.modules;
  const stem = name.replace(/^kworker\/R-|[-_/\d]+$/g, '');
  const sites = Promise.all(
    makers.map((callees) => likelyCall(symbols, callees, ({ statement }) => statement.includes(`"${stem}`))),
  );
  const title = `${what} outlives its module`;
  const text = [title, ...all.slice(0, 50).map((path) => `left: ${path}`)].join('\n');
  const place = await placedBy(sites.then((found) => found.find(Boolean)?.location));
  session.report({ kind: 'leftover', title, text, frames: [], ...place, fatal: false });
}

const baselines = new WeakMap<object, Before>();

/** How a session's machine was before its modules, if its test looks for leftovers. */
export function stateBefore(session: Session): Before | undefined {
  return baselines.get(session);
}

/** Finds the nodes, device numbers and kernel threads that are still there once the suite's modules are unloaded. */
export class Leftovers implements Watcher {
  /** Once known, the only paths that are looked at: a walk of everything takes too long to repeat a hundred times. */
  #made?: string[];
  #startsThreads = true;

  /** Machines with the same `origin` start out alike. `repeated` says that the test is to run many times. */
  constructor(
    private readonly origin: object,
    private readonly repeated: boolean,
  ) {}

  get #before(): Before {
    return baselines.get(this.origin) as Before;
  }

  async beforeLoad(session: Session): Promise<undefined> {
    if (!baselines.has(this.origin)) {
      const { agent } = session;
      const threads = (await kernelThreads(agent)).map(({ name }) => name);
      const [paths, drivers] = [await list(agent, everywhere(session)), await characterDrivers(agent)];
      baselines.set(this.origin, { paths, drivers, threads });
    }
    baselines.set(session, this.#before);
  }

  async afterSteps(session: Session): Promise<undefined> {
    const { agent } = session;
    if (!this.repeated || this.#made) return;
    const made = outermostNew(this.#before.paths, await list(agent, everywhere(session)));
    // Steps that unload the modules themselves show nothing of what these make.
    if (made.length === 0) return;
    this.#made = made;
    this.#startsThreads = (await this.#newThreads(agent)).length > 0;
  }

  async afterUnload(session: Session): Promise<undefined> {
    const { agent, modules } = session;
    const loaded = await list(
      agent,
      modules.all.map(({ name }) => `/sys/module/${name}/refcnt`),
    );
    if (loaded.size > 0)
      return void session.notes.push({
        code: 'unchecked',
        text: 'a module is still loaded, so leftovers were not looked for',
      });
    // Threads come first, since one that wakes in unloaded code takes the kernel down.
    for (const name of this.#startsThreads ? await this.#threadsLeft(agent) : [])
      await report(session, `the thread ${name}`, name, [/^(kthread_create|alloc_workqueue)/]);
    for (const { name } of newDrivers(this.#before.drivers, await characterDrivers(agent)))
      await report(session, `the device number of ${name}`, name, [/^_*(alloc|register)_chrdev/]);
    const left = outermostNew(this.#before.paths, await list(agent, this.#made ?? everywhere(session)));
    for (const family of sorts) {
      const all = left.filter((path) => family.some(({ paths }) => paths.test(path)));
      const sort = family.find(({ paths }) => all.some((path) => paths.test(path)));
      const path = sort && all.find((it) => sort.paths.test(it));
      if (path) await report(session, path, basename(path), sort.makers, all);
    }
  }

  async #newThreads(agent: Agent): Promise<GuestTask[]> {
    return (await kernelThreads(agent)).filter(({ name }) => !this.#before.threads.includes(name));
  }

  /** A thread that runs may be on its way out, and gets a few seconds. */
  async #threadsLeft(agent: Agent): Promise<Set<string>> {
    for (let looks = 1; ; looks++) {
      const left = await this.#newThreads(agent);
      if (looks === 30 || left.every(({ state }) => state !== 'R')) return new Set(left.map(({ name }) => name));
      await sleep(100);
    }
  }
}
