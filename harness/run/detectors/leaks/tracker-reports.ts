import { counted } from '../../../base/counted.js';
import { groupBy } from '../../../base/group-by.js';
import { culprit } from '../../../findings/frames.js';
import type { Report, Symbols } from '../../../findings/report.js';
import { readSymbolTable } from '../../../findings/source/binutils.js';
import { callSites } from '../../../findings/source/call-sites.js';
import { symbolise } from '../../../findings/source/symbolise.js';
import type { Note } from '../../../results/notes.js';
import { makesNodes } from './makers.js';
import { type ModuleCall, type Notifier, pageAllocators, type UnfreedMemory } from './tracker.js';

// Turns the tracker's lists of memory and notifiers into reports.

/**
 * Helpers that allocate memory for their caller. Allocation profiling counts that memory as the kernel's, but the
 * module must free it.
 */
const allocatingHelpers =
  /^_*(?:k(?:str|v?mem)n?dup(?:_const|_nul|_array|_quotable\w*|_and_replace)?|v?memdup_user(?:_nul)?|strndup_user|kv?asprintf(?:_const)?|cdev_alloc|kfifo_alloc\w*|pcpu_alloc_noprof|alloc_percpu(?:_gfp)?|bitmap_z?alloc(?:_node)?|argv_split|match_strdup|kmem_cache_create\w*)$/;

/** The allocators themselves, under the names that they have had since Linux 6.1. */
const allocators =
  /^_*(?:k[vm]+alloc\w*|krealloc\w*|kmem_cache_alloc(?:_lru|_node)?|v[mz]alloc\w*|alloc_workqueue)(?:_noprof)?$/;

/** Whether allocation profiling counts some memory as the module's. */
const isProfiled = ({ callee }: UnfreedMemory): boolean => callee.endsWith('_noprof');

/** Whether the module took some memory from an allocator itself. */
const isDirect = (memory: UnfreedMemory): boolean =>
  allocators.test(memory.callee) || pageAllocators.test(memory.callee) || isProfiled(memory);

/** The calls by which a module registers a callback. */
const registering = /register|request|_add|_create|_setup|_install/;

type Unplaced = Omit<Report, 'index'>;

const callerOf = ({ stack }: ModuleCall): string | undefined => stack.at(-1);

/** These calls allocate only the record of a registration, which no listing of the machine shows. */
const recording = /^(?:cdev_add|__request_region|__register_blkdev)$/;

const isRegistration = ({ callee, dangling }: UnfreedMemory): boolean =>
  recording.test(callee) || (dangling && registering.test(callee) && !allocatingHelpers.test(callee));

/** One report for each call of a module, however many objects that left. */
function reportsByCall(
  unfreed: UnfreedMemory[],
  describe: (first: UnfreedMemory) => Pick<Report, 'kind' | 'title'>,
): Unplaced[] {
  return [...groupBy(unfreed, callerOf).values()].map((all) => {
    const [first] = all as [UnfreedMemory];
    const total = (key: 'objects' | 'bytes'): number => all.reduce((sum, it) => sum + it[key], 0);
    const left = `left ${counted(total('bytes'), 'byte')} in ${counted(total('objects'), 'object')}`;
    const stacks = [...new Set(all.map(({ stack }) => stack.join('\n')))].sort();
    const text = `the call of ${first.callee}() ${left} when the module was unloaded\n${stacks.join('\nand by:\n')}`;
    return { ...describe(first), text, frames: first.frames, fatal: false };
  });
}

const asLeak = ({ frames }: UnfreedMemory): Pick<Report, 'kind' | 'title'> => ({
  kind: 'leak',
  title: `memory leak in ${culprit(frames)}`,
});

/**
 * The memory that is certainly leaked. After a kmemleak scan only slab caches remain to report, because the kernel
 * keeps them on a list.
 */
export function helperLeaks(unfreed: UnfreedMemory[], { scanned }: { scanned: boolean }): Unplaced[] {
  const leaked = unfreed.filter(
    ({ callee }) => allocatingHelpers.test(callee) && (!scanned || callee.includes('kmem_cache')),
  );
  return reportsByCall(leaked, asLeak);
}

/** The memory that a module took from an allocator itself, for a kernel without allocation profiling. */
export function directLeaks(unfreed: UnfreedMemory[]): Unplaced[] {
  const leaked = unfreed.filter((it) => isDirect(it) && !allocatingHelpers.test(it.callee));
  return reportsByCall(leaked, asLeak);
}

/**
 * The memory that may be leaked or may belong to the kernel, which only a scan can decide. Allocation profiling covers
 * the rest, or else `directLeaks` has reported it.
 */
export function suspectMemory(unfreed: UnfreedMemory[], { directReported = false } = {}): Unplaced[] {
  const isCovered = directReported ? isDirect : isProfiled;
  const explained = unfreed.filter((it) => makesNodes(it) || isRegistration(it)).map(callerOf);
  const suspects = unfreed.filter(
    (it) => !allocatingHelpers.test(it.callee) && !isCovered(it) && !explained.includes(callerOf(it)),
  );
  return reportsByCall(suspects, asLeak);
}

/**
 * Who owns the chain that a notifier is on. A chain in the module goes away with the module, and so do its notifiers.
 */
async function chainOwner({ callee, frames }: Notifier, symbols: Symbols): Promise<'kernel' | 'module' | undefined> {
  if (!/_notifier_chain_register/.test(callee)) return 'kernel';
  const module = symbols.modules.find(({ name }) => name === frames.at(-1)?.module);
  if (!module) return undefined;
  const { file = '', line } = await symbolise(
    { kind: 'leftover', title: '', text: '', index: 0, fatal: false, frames },
    symbols,
  );
  const sites = await callSites(module, /_notifier_chain_register/);
  const site = sites.find(({ location }) => location.line === line && location.file.endsWith(file));
  const head = /_notifier_chain_register\w*\s*\(\s*&(\w+)\s*,/.exec(site?.statement ?? '')?.[1];
  if (head === undefined) return undefined;
  return (await readSymbolTable(module.file)).imports.has(head) ? 'kernel' : 'module';
}

/** The notifiers whose callback was registered more often than unregistered, one for each call. */
function stillRegistered(notifiers: Notifier[]): Notifier[] {
  const left = [...groupBy(notifiers, ({ callback }) => callback).values()].filter((all) =>
    all.every(({ undone }) => undone < all.length),
  );
  return [...new Map(left.flat().map((it) => [callerOf(it), it])).values()];
}

/** Reports the notifiers that are still on a chain of the kernel. A notifier whose chain is unknown gets a note. */
export async function notifiersLeft(
  notifiers: Notifier[],
  symbols: Symbols,
): Promise<{ reports: Unplaced[]; notes: Note[] }> {
  const calls = [...groupBy(notifiers, callerOf).values()];
  const owners = await Promise.all(calls.map(([first]) => chainOwner(first as Notifier, symbols)));
  const on = (owner?: string): Notifier[] =>
    stillRegistered(calls.filter((_, index) => owners[index] === owner).flat());
  return {
    reports: on('kernel').map(({ callee, stack, frames }) => {
      const title = `the notifier of ${callee}() outlives its module`;
      return { kind: 'leftover', title, text: [title, ...stack].join('\n'), frames, fatal: false };
    }),
    notes: on(undefined).map(({ frames }) => ({
      code: 'unchecked',
      text: `a notifier from ${culprit(frames)} was never unregistered, and kernrig cannot tell whether its chain outlives the module`,
    })),
  };
}

/** Reports whatever else an unloaded module has still registered, such as an interrupt handler or an I/O region. */
export function registrationsLeft(unfreed: UnfreedMemory[]): Unplaced[] {
  const nodes = unfreed.filter(makesNodes).map(callerOf);
  return reportsByCall(
    unfreed.filter((it) => isRegistration(it) && !nodes.includes(callerOf(it))),
    ({ callee }) => ({ kind: 'leftover', title: `what ${callee}() registered outlives its module` }),
  );
}
