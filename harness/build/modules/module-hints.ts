import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { groupBy } from '../../base/group-by.js';
import { readIfThere } from '../../host/whole-file.js';
import { withinBound } from '../../spec/suite/requirements.js';
import { exportingFiles, nearestOptions } from '../kernel/kconfig/makefiles.js';
import type { Kernel } from '../kernel/kernel.js';
import { dkmsOptions } from './module-needs.js';
import { apiChanges } from './moved-interfaces.js';

const maxSymbols = 40;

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

/** The symbols that modpost could not resolve, or that no header declared. */
function missingIn(log: string): string[] {
  const unresolved = /(?<=")\w+(?=" \[.*\] undefined!)|(?<=symbol ')\w+(?=' undefined!)/g;
  const undeclared = /(?<=error: (?:implicit declaration of|call to undeclared) function ')\w+/g;
  return [...new Set([...(log.match(unresolved) ?? []), ...(log.match(undeclared) ?? [])])].slice(0, maxSymbols);
}

/** A symbol that a module lacks, with the file that exports it and the options that the kernel lacks for that file. */
interface MissingSymbol {
  symbol: string;
  file?: string;
  options: string[];
}

async function lookUp(symbols: string[], src: string, kernel: Kernel, signal: AbortSignal): Promise<MissingSymbol[]> {
  const read = (path: string): string | undefined => readIfThere(join(src, path));
  const exports = await exportingFiles(symbols, { src, arch: kernel.toolchain.arch, signal });
  return [...exports].map(([symbol, files]) => {
    const candidates = files.map((file) => {
      const options = [...nearestOptions(file, read), ...optionsAround(read(file) ?? '', symbol)];
      return { symbol, file, options: options.filter((name) => !kernel.config.has(name)) };
    });
    return candidates.find(({ options }) => options.length > 0) ?? candidates[0] ?? { symbol, options: [] };
  });
}

/** The options of the `#ifdef` blocks around a symbol's export. */
function optionsAround(text: string, symbol: string): string[] {
  const blocks: (string | undefined)[] = [];
  const before = text.slice(0, text.search(new RegExp(`^EXPORT_\\w+\\(${symbol}[,)]`, 'm')));
  for (const [, word, rest = ''] of before.matchAll(/^#\s*(ifn?def|if|el(?:se|if)|endif)\b(.*)/gm)) {
    if (word?.startsWith('e')) blocks.pop();
    const option = /^\s*(?:(?:defined|IS_ENABLED)\s*\()?CONFIG_(\w+)/.exec(rest)?.[1];
    if (word !== 'endif') blocks.push(word === 'ifdef' || word === 'if' ? option : undefined);
  }
  return blocks.filter((it) => it !== undefined);
}

/** Looks up the missing symbols in the kernel's source. Returns undefined if that source is not at hand. */
async function findMissing(
  symbols: string[],
  kernel: Kernel,
  signal: AbortSignal,
): Promise<MissingSymbol[] | undefined> {
  if (symbols.length === 0) return [];
  if (kernel.tree) return kernel.tree.withTree((tree) => lookUp(symbols, join(tree.folder, 'src'), kernel, signal));
  const src = kernel.debugFolders.find((folder) => existsSync(join(folder, 'kernel', 'fork.c')));
  return src === undefined ? undefined : lookUp(symbols, src, kernel, signal);
}

function describeMissing(log: string, missing: MissingSymbol[] | undefined, kernel: Kernel): string[] {
  const lacks = kernel.profile ? `the ${kernel.profile} profile lacks` : 'this kernel lacks';
  const unresolved = missingIn(log).filter((symbol) => new RegExp(`\\b${symbol}['"].* undefined!`).test(log));
  const byReason = groupBy(unresolved, (symbol) => {
    const { file, options = [] } = missing?.find((it) => it.symbol === symbol) ?? {};
    const needs = options.map((name) => `CONFIG_${name}=y`).join(' and ') || 'an option';
    return file
      ? `needs ${needs} (${file}), which ${lacks}; add it to a profile in kernel-configs/, or use a distribution's kernel: --kernel prebuilt:PACKAGE`
      : `not exported by ${missing ? 'Linux' : 'this build of'} ${kernel.release}; if another module exports it, name that one's folder too`;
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

function unmetByDkms(copy: string, { config }: Kernel): string[] {
  return dkmsOptions(copy)
    .filter((name) => !config.has(name))
    .map((name) => `dkms.conf asks for CONFIG_${name}, which this kernel lacks; try --kernel prebuilt:PACKAGE`);
}

/** Reads make's log of a failed module build in `copy`. Returns hints, and the options that would export what is missing. */
export async function diagnoseBuild(
  copy: string,
  kernel: Kernel,
  signal: AbortSignal,
): Promise<{ hints: string[]; options: string[] }> {
  const log = readIfThere(join(copy, '.kernrig-make.log')) ?? '';
  const flags = ['Kbuild', 'Makefile'].some((name) => /^\s*EXTRA_CFLAGS\b/m.test(readIfThere(join(copy, name)) ?? ''));
  const missing = await findMissing(missingIn(log), kernel, signal);
  const hints = [
    ...movedInterfaces(log, kernel),
    ...(flags && isAtLeast(kernel, '6.15') ? ['since Linux 6.15, Kbuild ignores EXTRA_CFLAGS; write ccflags-y'] : []),
    ...unmetByDkms(copy, kernel),
    ...others.filter(([error]) => error.test(log)).map(([, hint]) => hint),
    ...describeMissing(log, missing, kernel),
  ].map((hint) => `hint: ${hint}`);
  return { hints, options: [...new Set(missing?.flatMap(({ options }) => options))].sort() };
}
