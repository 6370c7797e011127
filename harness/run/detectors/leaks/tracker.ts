import { setTimeout as sleep } from 'node:timers/promises';
import type { Agent } from '../../../agent/agent.js';
import { CodeError, EnvironmentError } from '../../../base/errors.js';
import { Memo } from '../../../base/memo.js';
import { packageFile } from '../../../base/package-files.js';
import type { BuildContext } from '../../../build/context.js';
import type { Kernel } from '../../../build/kernel/kernel.js';
import { buildModules } from '../../../build/modules/modules.js';
import { findCalls } from '../../../findings/binutils.js';
import { parseFrames, plainName } from '../../../findings/frames.js';
import { locate } from '../../../findings/locate.js';
import type { RawFrame, Symbols } from '../../../findings/report.js';
import { withinBound } from '../../../spec/suite/requirements.js';
import { guestPathOf } from '../../engine/guest-modules.js';
import type { Payload } from '../../plan/job.js';

// The host's side of guest/tracker, the kernel module that lists what unloaded modules left behind.

const trackerFile = '/sys/kernel/debug/kernrig_tracker';

/** One record of the tracker. */
interface Tracked {
  /** As the tracker printed it. */
  stack: string[];
  /** Innermost first. */
  frames: RawFrame[];
}

/** A module's call of the kernel. */
export interface Call extends Tracked {
  /** The kernel function that the module called. */
  callee: string;
}

/** Memory that a call allocated, and that is still there. */
export interface Remnant extends Call {
  objects: number;
  bytes: number;
  /** Whether the memory holds the address of code that is gone. */
  dangling: boolean;
}

/** A call that registered a notifier. Notifiers that share a callback cannot be told apart, and are all listed if one is left. */
export interface Notifier extends Call {
  callback: string;
  /** How many notifiers with that callback were unregistered. */
  undone: number;
}

/** What the unloaded modules left behind. */
export interface Remains {
  /** The kernel threads that were inside a module when its exit function had run. */
  threads: (Tracked & { name: string })[];
  remnants: Remnant[];
  notifiers: Notifier[];
  /** Whether the tracker's tables were too small, so that the lists may lack some. */
  full: boolean;
}

/** Whether the tracker can run on a kernel. Its probes have no exact prototypes, which control-flow checks would trap. */
export function canTrack({ config, release }: Pick<Kernel, 'config' | 'release'>): boolean {
  return (
    ['TRACEPOINTS', 'DEBUG_FS', 'STACKTRACE', 'KALLSYMS', 'SMP'].every((option) => config.has(option)) &&
    !['CFI', 'CFI_CLANG', 'MODULE_SIG_FORCE'].some((option) => config.has(option)) &&
    withinBound(release, { text: '', operator: '>=', version: [6, 1] })
  );
}

/** What a kernel keeps the tracker from seeing, as results name it. Notifiers have tracepoints since Linux 6.4. */
export function untracked(kernel: Kernel): string[] {
  if (!canTrack(kernel)) return ['leftover'];
  return withinBound(kernel.release, { text: '', operator: '>=', version: [6, 4] }) ? [] : ['leftover-notifier'];
}

/** A payload that loads the tracker after the kernel's own modules, and so just before the suite's. */
export async function withTracker(payload: Payload, kernel: Kernel, context: BuildContext): Promise<Payload> {
  const { modules } = await buildModules(
    packageFile('guest/tracker'),
    { ...kernel, coverage: false },
    '',
    context,
  ).catch((error) => {
    if (!(error instanceof CodeError)) throw error;
    const advice = 'to go on without it, write "leaks: off" and "leftovers: false"';
    throw new EnvironmentError(`kernrig's tracker module does not fit this kernel; ${advice}\n${error.message}`);
  });
  const files = modules.map((module) => ({ path: guestPathOf(module), source: module.stripped, mode: 0o644 }));
  return {
    ...payload,
    files: [...payload.files, ...files],
    inTree: [...payload.inTree, ...modules.map(({ name }) => name)],
  };
}

/** Whether a stack passes through any of some functions. */
export const passesThrough = ({ frames }: Tracked, functions: RegExp): boolean =>
  frames.some(({ symbol = '' }) => functions.test(plainName(symbol)));

/** What the kernel allocates for its own books and pools when a module's call happens to need more of them. */
const bookkeeping = new RegExp(
  `^_*(?:${[
    'alloc_slab_obj_exts|(?:new|allocate)_slab|alloc_\\w*sheaf\\w*|pcs_\\w+|pcpu_(?:create|alloc)_chunk|pcpu_populate\\w*',
    'debug_object\\w*|fill_pool|kmem_alloc_batch|kmemleak_\\w+|radix_tree_preload|alloc_vmap_area|handle_mm_fault',
    'create_worker|get_unbound_pool|register_irq_proc',
  ].join('|')})$`,
);

/** Index trees, whose nodes are shared by all entries, and pools. Their memory is a module's only if it calls them itself. */
const shared = /^_*(?:radix_tree|id[ra]|xas?|mas?|mtree|mempool_alloc|bio_alloc)_/;

/** Whether some memory is the kernel's own. The name of a sysfs node says nothing that the node does not. */
function isKernels(remnant: Remnant): boolean {
  return (
    passesThrough(remnant, bookkeeping) ||
    (passesThrough(remnant, shared) && !shared.test(remnant.callee)) ||
    (passesThrough(remnant, /^_*kernfs_new_node$/) && passesThrough(remnant, /^kstrdup/))
  );
}

/** A thread that ends, or that the unload still waits for, never returns into code that is gone. */
const harmless =
  /^(?:do_exit|kthread_(?:complete_and_)?exit|kthread_do_exit|__module_put_and_kthread_exit|async_run_entry_fn)$/;

/** Reads the tracker's file, less what is no fault of a module. */
function parseTracker(text: string): Remains {
  const remains: Remains = { threads: [], remnants: [], notifiers: [], full: false };
  for (const record of text.split('\n\n').filter(Boolean)) {
    const [heading = '', ...stack] = record.split('\n');
    const [type, ...words] = heading.split(' ');
    const frames = parseFrames(stack);
    const call = { stack, frames, callee: plainName(frames.at(-2)?.symbol ?? '') };
    const [first = 0, second = 0, third] = words.map(Number);
    const remnant = { ...call, objects: first, bytes: second, dangling: third === 1 };
    if (type === 'memory' && !isKernels(remnant)) remains.remnants.push(remnant);
    if (type === 'notifier') remains.notifiers.push({ ...call, callback: words[0] ?? '', undone: second });
    if (type === 'thread' && !passesThrough(call, harmless))
      remains.threads.push({ stack, frames, name: words.join(' ') });
    remains.full ||= type === 'full';
  }
  return remains;
}

/** A function that ends in a tail call leaves no frame, so this reads each callee from the module's code. */
async function correctCallees(calls: Call[], symbols: Symbols): Promise<void> {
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

/** Objects that have not become fewer in so many looks will stay. */
const mostIdleLooks = 5;

/**
 * What is left once the kernel has freed all that it is going to: after grace periods, by its workers, and when
 * the cached inodes go. Undefined if the tracker cannot be read.
 */
export async function settledRemains(agent: Agent, symbols: Symbols): Promise<Remains | undefined> {
  for (let [least, idle] = [Number.POSITIVE_INFINITY, 0]; ; ) {
    const text = await agent.readText(trackerFile);
    if (text === undefined) return undefined;
    const remains = parseTracker(text);
    const count = remains.remnants.reduce((sum, { objects }) => sum + objects, 0);
    const isFirst = least === Number.POSITIVE_INFINITY;
    [least, idle] = count < least ? [count, 0] : [least, idle + 1];
    // A thread that wakes in unloaded code takes the kernel down, so there is no time to wait then.
    if (count === 0 || idle === mostIdleLooks || remains.threads.length > 0) {
      await correctCallees([...remains.remnants, ...remains.notifiers], symbols);
      return remains;
    }
    if (idle > 1) await sleep(100);
    if (!isFirst) await agent.control('/proc/sys/vm/drop_caches', '2');
    await agent.control(trackerFile, 'wait');
  }
}

/** Empties the tracker's list of what earlier tests on the same kernel left. Returns an errno, or 0. */
export const forgetRemains = (agent: Agent): Promise<number> => agent.control(trackerFile, 'forget');
