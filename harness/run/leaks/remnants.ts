import { counted } from '../../counted.js';
import { readSymbolTable } from '../../findings/binutils.js';
import type { Report, Symbols } from '../../findings/finding.js';
import { culprit } from '../../findings/frames.js';
import { symbolise } from '../../findings/symbolise.js';
import { groupBy } from '../../group-by.js';
import { makesNodes } from './makers.js';
import type { Call, Notifier, Remains, Remnant } from './tracker.js';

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

const isCallback = (it: Remnant): boolean => it.dangling && registering.test(it.callee) && !lending.test(it.callee);

/** One report for each call of a module, however many objects that left. */
function reportsByCall(remnants: Remnant[], describe: (first: Remnant) => Pick<Report, 'kind' | 'title'>): Unplaced[] {
  return [...groupBy(remnants, callerOf).values()].map((all) => {
    const [first] = all as [Remnant];
    const total = (key: 'objects' | 'bytes'): number => all.reduce((sum, it) => sum + it[key], 0);
    const left = `left ${counted(total('bytes'), 'byte')} in ${counted(total('objects'), 'object')}`;
    const text = [`the call of ${first.callee}() ${left} when the module was unloaded`, ...first.stack].join('\n');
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
  const explained = remnants.filter((it) => makesNodes(it) || isCallback(it)).map(callerOf);
  const suspects = remnants.filter(
    (it) => !lending.test(it.callee) && !it.callee.endsWith('_noprof') && !explained.includes(callerOf(it)),
  );
  return reportsByCall(suspects, asLeak);
}

/** A chain that the module itself holds goes with it, and so do the notifiers on it. */
async function isOnOwnChain({ callee, frames }: Notifier, symbols: Symbols): Promise<boolean> {
  if (!/_notifier_chain_register/.test(callee)) return false;
  const { source = '' } = await symbolise(
    { kind: 'leftover', title: '', text: '', index: 0, fatal: false, frames },
    symbols,
  );
  const head = /_notifier_chain_register\w*\(\s*&(\w+)\s*,/.exec(source)?.[1];
  const module = symbols.modules.find(({ name }) => name === frames.at(-1)?.module);
  return !head || !module || !(await readSymbolTable(module.file)).imports.has(head);
}

/** The notifiers that are still on a chain of the kernel's, one for each call. */
async function notifiersLeft(notifiers: Notifier[], symbols: Symbols): Promise<Notifier[]> {
  const calls = [...groupBy(notifiers, callerOf).values()];
  const own = await Promise.all(calls.map(([first]) => isOnOwnChain(first as Notifier, symbols)));
  const foreign = groupBy(calls.filter((_, index) => !own[index]).flat(), ({ callback }) => callback);
  const left = [...foreign.values()].filter((all) => all.every(({ undone }) => undone < all.length));
  return [...new Map(left.flat().map((it) => [callerOf(it), it])).values()];
}

/** The notifiers and other callbacks, such as interrupt handlers, that the kernel still has of code that is gone. */
export async function callbacksLeft({ remnants, notifiers }: Remains, symbols: Symbols): Promise<Unplaced[]> {
  const nodes = remnants.filter(makesNodes).map(callerOf);
  const callbacks = remnants.filter((it) => isCallback(it) && !nodes.includes(callerOf(it)));
  return [
    ...(await notifiersLeft(notifiers, symbols)).map(({ callee, stack, frames }): Unplaced => {
      const title = `the notifier of ${callee}() outlives its module`;
      return { kind: 'leftover', title, text: [title, ...stack].join('\n'), frames, fatal: false };
    }),
    ...reportsByCall(callbacks, ({ callee }) => ({
      kind: 'leftover',
      title: `the callback of ${callee}() outlives its module`,
    })),
  ];
}
