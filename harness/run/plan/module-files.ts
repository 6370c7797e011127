import { readFileSync } from 'node:fs';
import { moduleIndex } from '../../build/guest/module-index.js';
import { guestPathOf } from '../engine/guest-modules.js';
import { type GuestFile, guestText } from './guest-files.js';

/** A module that the guest gets, and its file on the host. */
interface SentModule {
  name: string;
  file: string;
  depends: string[];
}

/** The names by which the kernel asks for a module, such as `rtnl-link-veth`. modprobe reads a `-` in them as `_`. */
function aliasesOf({ name, file }: SentModule): [string, string][] {
  const aliases = readFileSync(file, 'latin1').match(/(?<=\0alias=)[!-~]+(?=\0)/g) ?? [];
  return aliases.map((alias) => [alias.replace(/\[.*?\]|-/g, (part) => (part === '-' ? '_' : part)), name]);
}

/**
 * The files by which modprobe and modinfo find the guest's modules. `builtIn` lists the modules that the suite names and
 * that the kernel has built in. Only kmod needs the binary indexes. The kernel can load the modules in `onDemand` by
 * itself.
 */
export function modprobeFiles(
  release: string,
  modules: SentModule[],
  builtIn: string[],
  forKmod: boolean,
  onDemand: SentModule[] = [],
): GuestFile[] {
  const direct = new Map(modules.map(({ name, depends }) => [name, depends]));
  function loadOrder(name: string, seen = new Set<string>()): string[] {
    // Modules may need each other. They then fail to load, which is the test's to report.
    if (seen.has(name)) return [];
    seen.add(name);
    return [...(direct.get(name) ?? []).flatMap((it) => loadOrder(it, seen)), name];
  }
  // A line has a module and then everything that it needs. modprobe loads the last one first.
  const lines = modules.map(({ name }): [string, string] => {
    const [own, ...needed] = loadOrder(name)
      .reverse()
      .map((it) => guestPathOf({ name: it }));
    return [name, [`${own}:`, ...needed].join(' ')];
  });
  const at = (name: string): string => `/lib/modules/${release}/modules.${name}`;
  const indexes = {
    dep: lines,
    builtin: builtIn.map((name): [string, string] => [name, '']),
    alias: onDemand.flatMap(aliasesOf),
    symbols: [],
    'builtin.alias': [],
  };
  return [
    ...(lines.length + builtIn.length > 0 ? [guestText(at('dep'), lines.map(([, line]) => `${line}\n`).join(''))] : []),
    ...(builtIn.length > 0 ? [guestText(at('builtin'), builtIn.map((name) => `kernel/${name}.ko\n`).join(''))] : []),
    ...(onDemand.length > 0
      ? [guestText(at('alias'), indexes.alias.map((it) => `alias ${it.join(' ')}\n`).join(''))]
      : []),
    ...Object.entries(forKmod ? indexes : {}).map(([name, entries]) => ({
      path: at(`${name}.bin`),
      source: moduleIndex(entries as typeof lines),
      mode: 0o644,
    })),
  ];
}
