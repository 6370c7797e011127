import { copyFileSync, existsSync, mkdirSync, readdirSync } from 'node:fs';
import { basename, extname, join } from 'node:path';
import { digestFile } from '../../base/digest.js';
import { UsageError } from '../../base/errors.js';
import { namesWithin } from '../../host/sandbox/paths.js';
import { capture } from '../../host/subprocess.js';
import { readIfThere } from '../../host/whole-file.js';
import { suggest } from '../../spec/yaml/problems.js';
import type { Artifact } from '../cache/cache.js';
import type { BuildContext } from '../context.js';

export interface InTreeModule {
  /** As the kernel spells it, with underscores. */
  name: string;
  /** Uncompressed, and still signed. */
  file: string;
  /** The modules whose symbols it uses. */
  depends: string[];
}

/** Returns the named modules and their dependencies in load order, without those that are built in. */
export type InTreeModules = (names: readonly string[]) => Promise<InTreeModule[]>;

interface ModuleTree {
  release: string;
  /** The folder that holds `modules.builtin`. */
  folder: string;
  /** The modules, relative to the folder. */
  list(folder: string): string[];
}

interface Dependencies {
  depends: string[];
  /** The "pre" softdeps, which modprobe loads first. */
  soft: string[];
}

const decompressors: Record<string, string> = { '.xz': 'xz', '.zst': 'zstd', '.gz': 'gzip' };

export const moduleNameOf = (path: string): string =>
  basename(path)
    .replace(/\.ko(\.\w+)?$/, '')
    .replaceAll('-', '_');

/** A soft dependency is often a cipher's alias, such as `crypto-crc32c`, whose portable module ends in `_generic`. */
const modulesFor = (soft: string): string[] =>
  [soft, soft.replace(/^crypto_/, '')].flatMap((name) => [name, `${name}_generic`]);

const linesOf = (file: string): string[] => (readIfThere(file) ?? '').split('\n').filter(Boolean);

/** The modules in a folder such as `/lib/modules/RELEASE`. */
export function installedModules(folder: string): string[] {
  const top = join(folder, 'kernel');
  const files = existsSync(top) ? readdirSync(top, { recursive: true, encoding: 'utf8' }) : [];
  return files.filter((path) => /\.ko(\.(xz|zst|gz))?$/.test(path)).map((path) => `kernel/${path}`);
}

/** The modules in Kbuild's output folder. */
export function compiledModules(folder: string): string[] {
  return linesOf(join(folder, 'modules.order'))
    .map((path) => path.replace(/\.k?o$/, '.ko'))
    .filter((path) => namesWithin(folder, path) && existsSync(join(folder, path)));
}

/** Copies the modules from Kbuild's output folder into the layout of `/lib/modules/RELEASE`. */
export function copyModules(out: string, folder: string): void {
  mkdirSync(join(folder, 'kernel'), { recursive: true });
  for (const path of compiledModules(out)) copyFileSync(join(out, path), join(folder, 'kernel', basename(path)));
  if (existsSync(join(out, 'modules.builtin')))
    copyFileSync(join(out, 'modules.builtin'), join(folder, 'modules.builtin'));
}

async function unpack(source: string, draft: string, { signal }: BuildContext): Promise<Dependencies> {
  const file = join(draft, 'module.ko');
  const decompressor = decompressors[extname(source)];
  const copy = decompressor ? `${file}${extname(source)}` : file;
  copyFileSync(source, copy);
  if (decompressor) await capture(decompressor, ['--decompress', '--force', copy], { signal });
  const modinfo = await capture('readelf', ['--string-dump=.modinfo', file], { signal });
  const words = (pattern: RegExp): string[] =>
    [...modinfo.matchAll(pattern)].flatMap(([, list = '']) => list.split(/[, ]+/).filter(Boolean).map(moduleNameOf));
  return { depends: words(/\] +depends=(.*)$/gm), soft: words(/\] +softdep=pre:(.*?)(?:post:.*)?$/gm) };
}

/** Only the modules that are asked for get unpacked. */
export function openInTreeModules({ release, folder, list }: ModuleTree, context: BuildContext): InTreeModules {
  let known: { paths: Map<string, string>; builtIn: Set<string> } | undefined;
  return async (names) => {
    if (names.length === 0) return [];
    known ??= {
      paths: new Map(list(folder).map((path) => [moduleNameOf(path), join(folder, path)])),
      builtIn: new Set(linesOf(join(folder, 'modules.builtin')).map(moduleNameOf)),
    };
    const { paths, builtIn } = known;
    const ordered: InTreeModule[] = [];
    const seen = new Set<string>();
    const queue = names.map(moduleNameOf);

    function open(name: string): Promise<Artifact<Dependencies>> {
      const source = paths.get(name);
      if (!source) throw new UsageError(`Linux ${release} has no module "${name}"${suggest(name, [...paths.keys()])}`);
      const recipe = { kind: 'in-tree', label: `${name} of ${release}`, inputs: [digestFile(source)] };
      return context.cache.artifact(recipe, (draft) => unpack(source, draft, context));
    }

    /** Whether a module uses the symbols of any of `others`, directly or not. */
    async function needsAny(name: string, others: string[]): Promise<boolean> {
      const needed = new Set([name]);
      for (const each of needed) if (paths.has(each)) for (const it of (await open(each)).facts.depends) needed.add(it);
      return others.some((it) => needed.has(it));
    }

    /** `waiting` are the modules that will be loaded after this one because they need it. */
    async function add(name: string, waiting: string[]): Promise<void> {
      if (seen.has(name) || builtIn.has(name)) return;
      seen.add(name);
      const { facts, folder: unpacked } = await open(name);
      const later = [...waiting, name];
      for (const soft of facts.soft.flatMap((it) => modulesFor(it).find((each) => paths.has(each)) ?? [])) {
        // crypto_algapi asks for cryptomgr, which cannot be loaded before it.
        if (await needsAny(soft, later)) queue.push(soft);
        else await add(soft, later);
      }
      for (const needed of facts.depends) await add(needed, later);
      ordered.push({ name, file: join(unpacked, 'module.ko'), depends: facts.depends });
    }

    for (const name of queue) await add(name, []);
    return ordered;
  };
}
