import { setTimeout as sleep } from 'node:timers/promises';
import type { Agent } from '../../../agent/agent.js';
import { CodeError, EnvironmentError } from '../../../base/errors.js';
import { Memo } from '../../../base/memo.js';
import { packageFile } from '../../../base/package-files.js';
import type { BuildContext } from '../../../build/context.js';
import type { Kernel } from '../../../build/kernel/kernel.js';
import { parseFrames, plainName } from '../../../findings/frames.js';
import type { RawFrame, Symbols } from '../../../findings/report.js';
import { findCalls } from '../../../findings/source/binutils.js';
import { locate } from '../../../findings/source/locate.js';
import { withinBound } from '../../../spec/suite/requirements.js';
import type { Payload } from '../../plan/job.js';
import { withOwnModule } from '../../plan/own-modules.js';
import { trackerFile } from './tracker-file.js';

// The host's side of guest/tracker, the kernel module that lists what unloaded modules left behind.

/** One record of the tracker. */
interface Tracked {
  /** The lines as the tracker printed them. */
  stack: string[];
  /** Innermost first. */
  frames: RawFrame[];
}

/** A call from a module into the kernel. */
export interface ModuleCall extends Tracked {
  /** The kernel function that the module called. */
  callee: string;
}

/** Memory that a call allocated, and that was not freed. */
export interface UnfreedMemory extends ModuleCall {
  objects: number;
  bytes: number;
  /** Whether the memory holds the address of unloaded code. */
  dangling: boolean;
}

/**
 * A call that registered a notifier. Notifiers that share a callback cannot be told apart, so if one is left, all are
 * listed.
 */
export interface Notifier extends ModuleCall {
  callback: string;
  /** How many notifiers with that callback were unregistered. */
  undone: number;
}

/** What the unloaded modules left behind. */
export interface TrackerLists {
  /** The kernel threads that were inside a module when its exit function had run. */
  threads: (Tracked & { name: string })[];
  unfreed: UnfreedMemory[];
  notifiers: Notifier[];
  /** Whether the tracker's tables overflowed, so that the lists may be incomplete. */
  full: boolean;
}

/**
 * Whether the tracker can run on a kernel. Its probes lack exact prototypes, so control-flow integrity would trap them.
 */
export function canTrack({ config, release }: Pick<Kernel, 'config' | 'release'>): boolean {
  return (
    ['TRACEPOINTS', 'DEBUG_FS', 'STACKTRACE', 'KALLSYMS', 'SMP'].every((option) => config.has(option)) &&
    !['CFI', 'CFI_CLANG', 'MODULE_SIG_FORCE'].some((option) => config.has(option)) &&
    withinBound(release, { text: '', operator: '>=', version: [6, 1] })
  );
}

/**
 * The leftover checks that cannot work on a kernel, as results name them. Notifiers have tracepoints since Linux 6.4.
 */
export function untracked(kernel: Kernel): string[] {
  if (!canTrack(kernel)) return ['leftover'];
  return withinBound(kernel.release, { text: '', operator: '>=', version: [6, 4] }) ? [] : ['leftover-notifier'];
}

/** Adds the tracker to a payload. It is loaded after the kernel's own modules, and so just before the suite's. */
export function withTracker(payload: Payload, kernel: Kernel, context: BuildContext): Promise<Payload> {
  return withOwnModule(payload, packageFile('guest/tracker'), kernel, context).catch((error) => {
    if (!(error instanceof CodeError)) throw error;
    const advice = 'to go on without it, write "leaks: off" and "leftovers: false"';
    throw new EnvironmentError(`kernrig's tracker module does not fit this kernel; ${advice}\n${error.message}`);
  });
}

/** Whether a stack has a function that matches. */
export const passesThrough = ({ frames }: Tracked, functions: RegExp): boolean =>
  frames.some(({ symbol = '' }) => functions.test(plainName(symbol)));

/**
 * The functions that allocate for the kernel's own bookkeeping and pools when a module's call happens to exhaust them.
 */
const bookkeeping = new RegExp(
  `^_*(?:${[
    'alloc_slab_obj_exts|(?:new|allocate)_slab|alloc_\\w*sheaf\\w*|pcs_\\w+|pcpu_(?:create|alloc)_chunk|pcpu_populate\\w*',
    'debug_object\\w*|fill_pool|kmem_alloc_batch|kmemleak_\\w+|radix_tree_preload|alloc_vmap_area|handle_mm_fault',
    'create_worker|get_unbound_pool|register_irq_proc',
  ].join('|')})$`,
);

/**
 * Index trees and pools share their memory among users. That memory is a module's only if the module calls them
 * directly.
 */
const shared = /^_*(?:radix_tree|id[ra]|xas?|mas?|mtree|mempool_alloc|bio_alloc)_/;

/** Whether memory belongs to the kernel. The name of a sysfs node counts as such, because the node itself is listed. */
function belongsToKernel(memory: UnfreedMemory): boolean {
  return (
    passesThrough(memory, bookkeeping) ||
    (passesThrough(memory, shared) && !shared.test(memory.callee)) ||
    (passesThrough(memory, /^_*kernfs_new_node$/) && passesThrough(memory, /^kstrdup/))
  );
}

/** The pages that other functions take are slabs, page tables or a file's cache, or have a slab object that is listed. */
export const pageAllocators = /^_*(?:alloc_pages(?:_exact)?|get_free_pages|get_zeroed_page|folio_alloc)(?:_noprof)?$/;

/** A thread that is exiting, or that the unload waits for, never returns into unloaded code. */
const harmless =
  /^(?:do_exit|kthread_(?:complete_and_)?exit|kthread_do_exit|__module_put_and_kthread_exit|async_run_entry_fn)$/;

/** Parses the tracker's file, and drops the records that are not a module's fault. */
function parseTracker(text: string): TrackerLists {
  const lists: TrackerLists = { threads: [], unfreed: [], notifiers: [], full: false };
  for (const record of text.split('\n\n').filter(Boolean)) {
    const [heading = '', ...stack] = record.split('\n');
    const [type, ...words] = heading.split(' ');
    const frames = parseFrames(stack);
    const call = { stack, frames, callee: plainName(frames.at(-2)?.symbol ?? '') };
    const [first = 0, second = 0, third] = words.map(Number);
    const memory = { ...call, objects: first, bytes: second, dangling: third === 1 };
    const isOwn = type === 'pages' ? pageAllocators.test(call.callee) : type === 'memory';
    if (isOwn && !belongsToKernel(memory)) lists.unfreed.push(memory);
    if (type === 'notifier') lists.notifiers.push({ ...call, callback: words[0] ?? '', undone: second });
    if (type === 'thread' && !passesThrough(call, harmless))
      lists.threads.push({ stack, frames, name: words.join(' ') });
    lists.full ||= type === 'full';
  }
  return lists;
}

/** A function that ends in a tail call leaves no frame, so this reads each callee from the module's code. */
async function correctCallees(calls: ModuleCall[], symbols: Symbols): Promise<void> {
  const byFile = new Memo<ReturnType<typeof findCalls>>();
  for (const call of calls) {
    const target = await locate(call.frames.at(-1) ?? {}, undefined, { ...symbols, vmlinux: undefined });
    const all = target ? await byFile.of([target.file], () => findCalls(target.file, /./)) : [];
    const found = all.find(
      ({ section, returnsTo }) => section === target?.section && returnsTo === target.address + 1n,
    );
    call.callee = found?.callee ?? call.callee;
  }
}

/** If the number of objects has not fallen in this many readings, the objects will stay. */
const mostIdleLooks = 5;

/**
 * Reads the tracker once the kernel has freed all that it will free: after grace periods, in its workers, and by
 * dropping cached inodes. Returns undefined if the tracker cannot be read.
 */
export async function readTracker(agent: Agent, symbols: Symbols): Promise<TrackerLists | undefined> {
  for (let [least, idle] = [Number.POSITIVE_INFINITY, 0]; ; ) {
    const text = await agent.readText(trackerFile);
    if (text === undefined) return undefined;
    const lists = parseTracker(text);
    const count = lists.unfreed.reduce((sum, { objects }) => sum + objects, 0);
    const isFirst = least === Number.POSITIVE_INFINITY;
    [least, idle] = count < least ? [count, 0] : [least, idle + 1];
    // A thread that wakes in unloaded code crashes the kernel, so there is no time to wait.
    if (count === 0 || idle === mostIdleLooks || lists.threads.length > 0) {
      await correctCallees([...lists.unfreed, ...lists.notifiers], symbols);
      return lists;
    }
    if (idle > 1) await sleep(100);
    if (!isFirst) await agent.writeSetting('/proc/sys/vm/drop_caches', '2');
    await agent.writeSetting(trackerFile, 'wait');
  }
}

/** Makes the tracker forget what earlier tests on the same kernel left. Returns an errno, or 0. */
export const resetTracker = (agent: Agent): Promise<number> => agent.writeSetting(trackerFile, 'forget');
