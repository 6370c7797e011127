import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { groupBy } from '../../base/group-by.js';
import { attempt } from '../../host/subprocess.js';
import { readIfThere } from '../../host/whole-file.js';
import { withinBound } from '../../spec/suite/requirements.js';
import type { Kernel } from '../kernel/kernel.js';
import { apiChanges } from './moved-interfaces.js';

const maxSymbols = 12;

function isAtLeast({ release }: Kernel, version: string): boolean {
  return withinBound(release, { text: '', operator: '>=', version: version.split('.').map(Number) });
}

/** Returns a hint for each known change of a kernel API that the compiler's errors point to. */
export function movedInterfaces(log: string, kernel: Kernel): string[] {
  return apiChanges.flatMap(({ error, newer, since, what, fix }) => {
    if (isAtLeast(kernel, since)) return error.test(log) ? [`since Linux ${since}, ${what}; ${fix}`] : [];
    const name = newer?.exec(log);
    return name ? [`this code is for Linux ${since} or later, where ${what}; choose such a kernel with --kernel`] : [];
  });
}

/** The options that enable a kernel source file, from its own Makefile up to the top one. */
export function optionsEnabling(file: string, read: (path: string) => string | undefined): string[] {
  const options: string[] = [];
  let wanted = basename(file).replace(/\.[cS]$/, '.o');
  for (let folder = dirname(file); ; ) {
    const text = (read(join(folder, 'Kbuild')) ?? read(join(folder, 'Makefile')) ?? '').replace(/\\\n/g, ' ');
    const lists = [...text.matchAll(/^\s*([\w-]+?)-(?:y|objs|\$\((?:subst m,y,\$\()?CONFIG_(\w+)\)+)\s*[:+]?=(.*)/gm)];
    // If the object is part of a composite object, follow that one.
    for (const seen = new Set<string>(); !seen.has(wanted); ) {
      seen.add(wanted);
      const [, owner = 'obj', option] = lists.find((list) => list[3]?.split(/\s+/).includes(wanted)) ?? [];
      if (option) options.push(option);
      if (!/^(obj|lib|core|drivers)$/.test(owner)) wanted = `${owner}.o`;
    }
    if (folder === '.') return [...new Set(options)].reverse();
    [wanted, folder] = [`${basename(folder)}/`, dirname(folder)];
  }
}

/** Returns `[file, symbol]` for each export that the source in `cwd` has. */
async function findExports(symbols: string[], cwd: string, kernel: Kernel, signal: AbortSignal): Promise<string[][]> {
  const folders = [...'kernel mm fs lib block crypto net sound drivers'.split(' '), kernel.toolchain.arch.folder];
  const pattern = `^EXPORT_\\w*SYMBOL\\w*\\((${symbols.join('|')})[,)]`;
  const { stdout } = await attempt('grep', ['-rsoE', '--include=*.c', pattern, ...folders], { cwd, signal });
  return [...stdout.matchAll(/^(.+?):EXPORT\w+\((\w+)/gm)].map((match) => match.slice(1));
}

async function missingSymbols(log: string, kernel: Kernel, signal: AbortSignal): Promise<string[]> {
  const names = log.match(/(?<=")\w+(?=" \[.*\] undefined!)|(?<=symbol ')\w+(?=' undefined!)/g);
  const symbols = [...new Set(names)].slice(0, maxSymbols);
  if (symbols.length === 0) return [];
  const source = kernel.debugFolders.find((folder) => existsSync(join(folder, 'kernel', 'fork.c')));
  const exports = source === undefined ? undefined : await findExports(symbols, source, kernel, signal);
  const read = (path: string): string | undefined => readIfThere(join(source ?? '', path));
  const lacks = kernel.profile ? `the ${kernel.profile} profile lacks` : 'this kernel lacks';
  const byReason = groupBy(symbols, (symbol) => {
    const [file] = exports?.find(([, name]) => name === symbol) ?? [];
    const unset = file ? optionsEnabling(file, read).filter((name) => !kernel.config.has(name)) : [];
    const needs = unset.map((name) => `CONFIG_${name}=y`).join(' and ') || 'an option';
    return file
      ? `needs ${needs} (${file}), which ${lacks}; add it to a profile in kernel-configs/, or use a distribution's kernel: --kernel prebuilt:PACKAGE`
      : `not exported by ${exports ? 'Linux' : 'this build of'} ${kernel.release}; if another module exports it, name that one's folder too`;
  });
  return [...byReason].map(([reason, some]) => `${some.join(', ')}: ${reason}`);
}

const others: [RegExp, string][] = [
  [/missing MODULE_LICENSE/, 'every module needs a MODULE_LICENSE("..."); line'],
  [/GPL-incompatible module/, 'only a module with MODULE_LICENSE("GPL"), or a dual licence, may use that symbol'],
  [/from namespace \S+, but does not import/, 'add MODULE_IMPORT_NS() for that namespace'],
  [
    /fatal error: '?\.\.\/|No rule to make target '\S*\.\.\//,
    'a module is built from a copy of its folder, so name the folder above, which has all its files',
  ],
];

/** dkms.conf may name the options without which a module cannot be built. */
function unmetByDkms(copy: string, { config }: Kernel): string[] {
  const wanted = /^\s*BUILD_EXCLUSIVE_CONFIG=["']?([^"'\n]*)/m.exec(readIfThere(join(copy, 'dkms.conf')) ?? '')?.[1];
  return [...(wanted ?? '').matchAll(/(?<!!)CONFIG_(\w+)/g)]
    .filter(([, name = '']) => !config.has(name))
    .map(([option]) => `dkms.conf asks for ${option}, which this kernel lacks; try --kernel prebuilt:PACKAGE`);
}

/** Suggests fixes for a failed module build, from make's log in `copy`. */
export async function buildHints(copy: string, kernel: Kernel, signal: AbortSignal): Promise<string[]> {
  const log = readIfThere(join(copy, '.kernrig-make.log')) ?? '';
  const flags = ['Kbuild', 'Makefile'].some((name) => /^\s*EXTRA_CFLAGS\b/m.test(readIfThere(join(copy, name)) ?? ''));
  return [
    ...movedInterfaces(log, kernel),
    ...(flags && isAtLeast(kernel, '6.15') ? ['since Linux 6.15, Kbuild ignores EXTRA_CFLAGS; write ccflags-y'] : []),
    ...unmetByDkms(copy, kernel),
    ...others.filter(([error]) => error.test(log)).map(([, hint]) => hint),
    ...(await missingSymbols(log, kernel, signal)),
  ].map((hint) => `hint: ${hint}`);
}
