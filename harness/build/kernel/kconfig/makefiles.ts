import { basename, dirname, join } from 'node:path';
import type { Architecture } from '../../../base/architecture.js';
import { attempt } from '../../../host/subprocess.js';

// Finds the options behind a kernel's files, modules and exported symbols, by reading its Makefiles.

type ReadSource = (path: string) => string | undefined;

/** The options that enable a source file, for each Makefile from the file's own up to the top one. */
function* optionsByFolder(file: string, read: ReadSource): Generator<{ options: string[]; object: string }> {
  let wanted = basename(file).replace(/\.[cS]$/, '.o');
  for (let folder = dirname(file); ; ) {
    const text = (read(join(folder, 'Kbuild')) ?? read(join(folder, 'Makefile')) ?? '').replace(/\\\n/g, ' ');
    const lists = [...text.matchAll(/^\s*([\w-]+?)-(?:y|objs|\$\((?:subst m,y,\$\()?CONFIG_(\w+)\)+)\s*[:+]?=(.*)/gm)];
    const options: string[] = [];
    // If the object is part of a composite object, follow that one.
    for (const seen = new Set<string>(); !seen.has(wanted); ) {
      seen.add(wanted);
      const [, owner = 'obj', option] = lists.find((list) => list[3]?.split(/\s+/).includes(wanted)) ?? [];
      if (option) options.push(option);
      if (!/^(obj|lib|core|drivers)$/.test(owner)) wanted = `${owner}.o`;
    }
    yield { options, object: wanted };
    if (folder === '.') return;
    [wanted, folder] = [`${basename(folder)}/`, dirname(folder)];
  }
}

/** All options that enable a source file, outermost first. */
export function optionsEnabling(file: string, read: ReadSource): string[] {
  return [...new Set([...optionsByFolder(file, read)].flatMap(({ options }) => options))].reverse();
}

/** The options of the nearest Makefile that has any for a file. Those further up follow from Kconfig's dependencies. */
export function nearestOptions(file: string, read: ReadSource): string[] {
  for (const { options } of optionsByFolder(file, read)) if (options.length > 0) return options.reverse();
  return [];
}

/** The name that the module which holds a source file would have. */
export function moduleNameOf(file: string, read: ReadSource): string {
  const [own] = optionsByFolder(file, read);
  return basename(own?.object ?? file, '.o').replaceAll('-', '_');
}

/** A kernel's source, and the architecture to look at. */
export interface SourceFolder {
  src: string;
  arch: Architecture;
  signal: AbortSignal;
}

/** The matching parts of lines, each with its file. */
async function search({ src, arch, signal }: SourceFolder, files: string[], pattern: string): Promise<string[][]> {
  const folders = [...'kernel mm fs lib block crypto security net sound drivers samples'.split(' '), arch.folder];
  const args = ['-rsoE', ...files.map((it) => `--include=${it}`), pattern, ...folders];
  const { stdout } = await attempt('grep', args, { cwd: src, env: { LC_ALL: 'C' }, signal });
  return [...stdout.matchAll(/^(.+?):(.*)/gm)].map((match) => match.slice(1)).sort();
}

/** The files that export each of some symbols. */
export async function exportingFiles(symbols: string[], source: SourceFolder): Promise<Map<string, string[]>> {
  const found = await search(source, ['*.c'], `^EXPORT_\\w*SYMBOL\\w*\\((${symbols.join('|')})[,)]`);
  const filesOf = (symbol: string): string[] =>
    found.flatMap(([file = '', text = '']) => (text.slice(0, -1).endsWith(`(${symbol}`) ? file : []));
  return new Map(symbols.map((symbol) => [symbol, filesOf(symbol)]));
}

/** The object of each of the kernel's own modules that exists, such as `drivers/i2c/i2c-stub.o`. */
export async function moduleObjects(names: string[], source: SourceFolder): Promise<string[]> {
  const objects = names.filter((name) => /^[\w-]+$/.test(name)).map((name) => name.replace(/[-_]/g, '[-_]'));
  if (objects.length === 0) return [];
  const found = await search(source, ['Makefile', 'Kbuild'], `^obj-.*[=[:space:]](${objects.join('|')})\\.o\\b`);
  const byName = found.toReversed().map(([file = '', text = '']): [string, string] => {
    const object = text.replace(/.*[=\s]/, '');
    return [object.replaceAll('-', '_'), join(dirname(file), object)];
  });
  return [...new Map(byName).values()];
}
