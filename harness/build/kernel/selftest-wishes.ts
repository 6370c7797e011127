import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Architecture } from '../../base/architecture.js';
import { readIfThere } from '../../host/whole-file.js';
import { moduleObjects, nearestOptions, type SourceFolder } from './kconfig/makefiles.js';

/** Where a kernel's source has its selftests. */
export const selftestsPath = 'tools/testing/selftests';

/** The options that a folder of selftests would like, by name. `y` stands for what its tests expect to be there at boot. */
export type Wishes = Record<string, 'y' | 'm'>;

/** Reads a folder's `config` files, or else those of the nearest folder above it that has any. */
function statedIn(top: string, folder: string, arch: Architecture): Wishes {
  const names = ['config', 'config.common', `config.${arch.triplet.split('-')[0]}`];
  const files = readdirSync(join(top, folder), { withFileTypes: true }).filter(
    (entry) => names.includes(entry.name) && !entry.isDirectory(),
  );
  if (files.length === 0) return dirname(folder) === '.' ? {} : statedIn(top, dirname(folder), arch);
  const text = files.map(({ name }) => readFileSync(join(top, folder, name), 'utf8')).join('\n');
  return Object.fromEntries([...text.matchAll(/^\s*CONFIG_(\w+)=([ym])\b/gm)].map((match) => match.slice(1)));
}

/** A script's text without its comment lines. */
export const codeOf = (file: string): string => readFileSync(file, 'latin1').replace(/^\s*#.*/gm, '');

/** The modules that a folder's scripts load by name, with modprobe or through kselftest/module.sh. */
function loadedIn(folder: string): string[] {
  const loads = /(?:\bmodprobe(?: +-[^r\s]+)*|\/module\.sh +"[^"]*") +["']?([a-z\d][\w-]+)/gi;
  const scripts = readdirSync(folder, { withFileTypes: true }).filter(
    (it) => it.isFile() && /\.(sh|py)$/.test(it.name),
  );
  return scripts.flatMap(({ name }) =>
    [...codeOf(join(folder, name)).matchAll(loads)].map(([, module = '']) => module),
  );
}

async function wishesOf(folder: string, source: SourceFolder): Promise<Wishes> {
  const top = join(source.src, selftestsPath);
  // The build of the selftests reports a folder that does not exist.
  if (!existsSync(join(top, folder, 'Makefile'))) return {};
  const objects = await moduleObjects([...new Set(loadedIn(join(top, folder)))], source);
  const behind = objects.flatMap((file) => nearestOptions(file, (path) => readIfThere(join(source.src, path))));
  return { ...Object.fromEntries(behind.map((name) => [name, 'm'])), ...statedIn(top, folder, source.arch) };
}

/** What some folders of selftests would like of a kernel: their `config` files, and the modules that their scripts load. */
export async function readWishes(folders: string[], source: SourceFolder): Promise<Wishes> {
  const all: Wishes = {};
  for (const folder of folders) Object.assign(all, await wishesOf(folder, source));
  return all;
}
