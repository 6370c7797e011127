import { counted } from '../../../base/counted.js';
import { groupBy } from '../../../base/group-by.js';
import { readSymbolTable } from '../../../findings/binutils.js';
import { callSites } from '../../../findings/call-sites.js';
import { culprit } from '../../../findings/frames.js';
import type { Report, Symbols } from '../../../findings/report.js';
import { symbolise } from '../../../findings/symbolise.js';
import type { Note } from '../../../results/notes.js';
import { makesNodes } from './makers.js';
import type { Call, Notifier, Remnant } from './tracker.js';

// What the memory and the notifiers that a module left behind mean.

/**
 * Helpers that hand the memory which they allocate to their caller. Allocation profiling counts it as the kernel's,
 * yet it is the module's to free, just as that of a kmalloc() is.
 */
const lending =
  /^_*(?:k(?:str|v?mem)n?dup(?:_const|_nul|_array|_quotable\w*|_and_replace)?|v?memdup_user(?:_nul)?|strndup_user|kv?asprintf(?:_const)?|cdev_alloc|kfifo_alloc\w*|pcpu_alloc_noprof|alloc_percpu(?:_gfp)?|bitmap_z?alloc(?:_node)?|argv_split|match_strdup|kmem_cache_create\w*)$/;

/** The calls by which a module has the kernel call it back. */
const registering = /register|request|_add|_create|_setup|_install/;

type Unplaced = Omit<Report, 'index'>;

const callerOf = ({ stack }: Call): string | undefined => stack.at(-1);

/** These allocate nothing but the record of a registration, which no listing of the machine shows. */
const recording = /^(?:cdev_add|__request_region|__register_blkdev)$/;

const isRegistration = ({ callee, dangling }: Remnant): boolean =>
  recording.test(callee) || (dangling && registering.test(callee) && !lending.test(callee));

/** One report for each call of a module, however many objects that left. */
function reportsByCall(remnants: Remnant[], describe: (first: Remnant) => Pick<Report, 'kind' | 'title'>): Unplaced[] {
  return [...groupBy(remnants, callerOf).values()].map((all) => {
    const [first] = all as [Remnant];
    const total = (key: 'objects' | 'bytes'): number => all.reduce((sum, it) => sum + it[key], 0);
    const left = `left ${counted(total('bytes'), 'byte')} in ${counted(total('objects'), 'object')}`;
    const stacks = [...new Set(all.map(({ stack }) => stack.join('\n')))].sort();
    const text = `the call of ${first.callee}() ${left} when the module was unloaded\n${stacks.join('\nand by:\n')}`;
    return { ...describe(first), text, frames: first.frames, fatal: false };
  });
}

const asLeak = ({ frames }: Remnant): Pick<Report, 'kind' | 'title'> => ({
  kind: 'leak',
  title: `memory leak in ${culprit(frames)}`,
});

/** The memory that is surely leaked. A scan by kmemleak finds all of it but a slab cache, which the kernel has on a list. */
export function lentMemory(remnants: Remnant[], { scanned }: { scanned: boolean }): Unplaced[] {
  const lent = remnants.filter(({ callee }) => lending.test(callee) && (!scanned || callee.includes('kmem_cache')));
  return reportsByCall(lent, asLeak);
}

/** The memory that may be leaked, or may be the kernel's to keep: only a scan can tell. Allocation profiling sees the rest. */
export function suspectMemory(remnants: Remnant[]): Unplaced[] {
  const explained = remnants.filter((it) => makesNodes(it) || isRegistration(it)).map(callerOf);
  const suspects = remnants.filter(
    (it) => !lending.test(it.callee) && !it.callee.endsWith('_noprof') && !explained.includes(callerOf(it)),
  );
  return reportsByCall(suspects, asLeak);
}

/** Whose chain a notifier is on. One that the module itself holds goes with it, and so do the notifiers on it. */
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

/** Of some notifiers, those whose callback was unregistered less often than it was registered; one for each call. */
function stillRegistered(notifiers: Notifier[]): Notifier[] {
  const left = [...groupBy(notifiers, ({ callback }) => callback).values()].filter((all) =>
    all.every(({ undone }) => undone < all.length),
  );
  return [...new Map(left.flat().map((it) => [callerOf(it), it])).values()];
}

/** The notifiers that are still on a chain of the kernel's, and a note for each whose chain the source does not name. */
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

/** The other things that the kernel still has of a module that is gone, such as an interrupt handler or an I/O region. */
export function registrationsLeft(remnants: Remnant[]): Unplaced[] {
  const nodes = remnants.filter(makesNodes).map(callerOf);
  return reportsByCall(
    remnants.filter((it) => isRegistration(it) && !nodes.includes(callerOf(it))),
    ({ callee }) => ({ kind: 'leftover', title: `what ${callee}() registered outlives its module` }),
  );
}
