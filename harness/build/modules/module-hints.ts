import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { groupBy } from '../../base/group-by.js';
import { osRelease } from '../../host/tools.js';
import { readIfThere } from '../../host/whole-file.js';
import { withinBound } from '../../spec/suite/requirements.js';
import type { BuildContext } from '../context.js';
import { exportingFiles, nearestOptions } from '../kernel/kconfig/makefiles.js';
import type { Kernel } from '../kernel/kernel.js';
import { binutil } from '../toolchain/toolchain.js';
import { readDkms } from './dkms.js';
import { apiChanges } from './moved-interfaces.js';
import type { ModuleBuild } from './own-steps.js';
import { makeLog, plannedModules } from './partial-build.js';

const maxSymbols = 400;

/** The long-term series of Linux, newest first. */
const longTerm = ['6.18', '6.12', '6.6', '6.1', '5.15', '5.10'];
/** The long-term series whose source apt offers on each release of Debian. */
const debianSeries: Record<string, string[]> = { bookworm: ['6.12', '6.1'], trixie: ['6.12'] };

function isAtLeast({ release }: Pick<Kernel, 'release'>, version: string): boolean {
  return withinBound(release, { text: '', operator: '>=', version: version.split('.').map(Number) });
}

/** A value of `--kernel` that is older than all of some versions. It is Debian's source if `kernel` is, and apt has one. */
function kernelBefore(versions: string[], { source }: Kernel): string | undefined {
  const isOlder = (series: string): boolean => versions.every((it) => !isAtLeast({ release: `${series}.0` }, it));
  const packaged = source.startsWith('debian:') && debianSeries[osRelease('VERSION_CODENAME') ?? '']?.find(isOlder);
  const tagged = longTerm.find(isOlder);
  return packaged ? `debian:${packaged}` : tagged && `v${tagged}`;
}

/** Code that was released has built once, so an error of these kinds comes from a change in the kernel. */
const wrongTypes = /error: .*(?:incomplete type|no member named|incompatible (?:function )?pointer type)/;

/** A hint for a change that the table lacks, such as another number of arguments to a function of the kernel's headers. */
function unknownChange(log: string, kernel: Kernel, isReleased: boolean): string[] {
  const call =
    /error: too (?:few|many) arguments to function '(\w+)'(?:\n(?!.*error:).*)*?\n\S*\binclude\/\S+ note: declared here/;
  const name = call.exec(log)?.[1];
  const what = name ? `${name}() takes other arguments` : isReleased && wrongTypes.test(log) && 'some types differ';
  const older = what && kernelBefore([/^\d+\.\d+/.exec(kernel.release)?.[0] ?? '0'], kernel);
  return older ? [`${what} in ${kernel.release}; if the code is for an older kernel, try --kernel ${older}`] : [];
}

/** Returns a hint for each known change of a kernel API that a build's log points to, and names a kernel before them. */
export function movedInterfaces(log: string, kernel: Kernel, isReleased = false): string[] {
  const past = apiChanges.filter(({ since, error }) => isAtLeast(kernel, since) && error.test(log));
  const future = apiChanges.filter(({ since, newer }) => !isAtLeast(kernel, since) && newer?.test(log));
  const older =
    past.length > 0 &&
    future.length === 0 &&
    kernelBefore(
      past.map(({ since }) => since),
      kernel,
    );
  if (past.length + future.length === 0) return unknownChange(log, kernel, isReleased);
  return [
    ...past.map(({ since, what, fix }) => `since Linux ${since}, ${what}; ${fix}`),
    ...(older ? [`to test the code as it is, use a kernel from before that: --kernel ${older}`] : []),
    ...future.map(
      ({ since, what }) =>
        `this code is for Linux ${since} or later, where ${what}; choose such a kernel with --kernel`,
    ),
  ];
}

/** The symbols that modpost could not resolve, or that no header declared. */
function missingIn(log: string): string[] {
  const unresolved = /(?<=")\w+(?=" \[.*\] undefined!)|(?<=symbol ')\w+(?=' undefined!)/g;
  const undeclared = /(?<=error: (?:implicit declaration of|call to undeclared) function ')\w+/g;
  return [...new Set([...(log.match(unresolved) ?? []), ...(log.match(undeclared) ?? [])])];
}

/**
 * The symbols that the compiled modules use and do not define. The log does not have them all: modpost names only ten,
 * and does not run after a compiler's error.
 */
async function undefinedIn({ copy, toolchain }: ModuleBuild, signal: AbortSignal): Promise<string[]> {
  const objects = plannedModules(copy)
    .map((path) => join(copy, path.replace(/ko$/, 'o')))
    .filter((path) => existsSync(path));
  if (objects.length === 0) return [];
  const listing = await binutil(toolchain, 'nm', ['--extern-only', '--portability', ...objects], { signal });
  const defined = new Set(listing.match(/^\w+(?= [^U])/gm));
  return (listing.match(/^\w+(?= U\b)/gm) ?? []).filter((symbol) => !defined.has(symbol));
}

/** The symbols that a folder's C files export, including those of a module that did not build. */
function exportsInSource(copy: string): string[] {
  return readdirSync(copy, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && entry.name.endsWith('.c'))
    .flatMap(
      ({ parentPath, name }) => readIfThere(join(parentPath, name))?.match(/(?<=^EXPORT_\w*SYMBOL\w*\()\w+/gm) ?? [],
    );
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
  { cache, signal }: BuildContext,
): Promise<MissingSymbol[] | undefined> {
  if (symbols.length === 0) return [];
  const { tree, cacheKey: inside } = kernel;
  if (tree) {
    // The answer stays with the kernel, so that an edit of the module needs neither a search nor the source.
    const recipe = {
      kind: 'symbols',
      label: `the symbols that ${kernel.release} lacks`,
      inputs: symbols.toSorted(),
      inside,
    };
    const search = (): Promise<MissingSymbol[]> =>
      tree.withTree(({ folder }) => lookUp(symbols, join(folder, 'src'), kernel, signal));
    return (await cache.artifact(recipe, search)).facts;
  }
  const src = kernel.debugFolders.find((folder) => existsSync(join(folder, 'kernel', 'fork.c')));
  return src === undefined ? undefined : lookUp(symbols, src, kernel, signal);
}

function describeMissing(
  log: string,
  symbols: string[],
  missing: MissingSymbol[] | undefined,
  kernel: Kernel,
): string[] {
  const lacks = kernel.profile ? `the ${kernel.profile} profile lacks` : 'this kernel lacks';
  const unresolved = symbols.filter((symbol) => new RegExp(`\\b${symbol}['"].* undefined!`).test(log));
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
  return readDkms(copy)
    .options.filter((name) => !config.has(name))
    .map((name) => `dkms.conf asks for CONFIG_${name}, which this kernel lacks; try --kernel prebuilt:PACKAGE`);
}

/**
 * Reads make's log of a failed module build. Returns hints, and the options that would export what is missing. `imports`
 * are the exports of other folders.
 */
export async function diagnoseBuild(
  build: ModuleBuild,
  kernel: Kernel,
  imports: string,
  context: BuildContext,
): Promise<{ hints: string[]; options: string[] }> {
  const { copy, headers } = build;
  const log = readIfThere(makeLog(copy)) ?? '';
  const flags = ['Kbuild', 'Makefile'].flatMap(
    (name) => readIfThere(join(copy, name))?.match(/^\s*EXTRA_CFLAGS\b/m) ?? [],
  );
  // No option helps with a symbol that is exported already, such as one whose header was not included.
  const exported = new Set(`${readIfThere(join(headers, 'Module.symvers')) ?? ''}${imports}`.match(/(?<=^\w+\t)\w+/gm));
  for (const symbol of exportsInSource(copy)) exported.add(symbol);
  const symbols = new Set([...missingIn(log), ...(await undefinedIn(build, context.signal))]);
  const wanted = [...symbols].filter((symbol) => !exported.has(symbol) && symbol !== '__this_module');
  const missing = await findMissing(wanted.slice(0, maxSymbols), kernel, context);
  const hints = [
    ...movedInterfaces([log, ...flags].join('\n'), kernel, existsSync(join(copy, 'dkms.conf'))),
    ...unmetByDkms(copy, kernel),
    ...others.filter(([error]) => error.test(log)).map(([, hint]) => hint),
    ...describeMissing(log, wanted, missing, kernel),
  ].map((hint) => `hint: ${hint}`);
  return { hints, options: [...new Set(missing?.flatMap(({ options }) => options))].sort() };
}
