import { basename, dirname, join } from 'node:path';
import { displayPath } from '../../base/display-path.js';
import { UsageError } from '../../base/errors.js';
import { readIfThere } from '../../host/whole-file.js';
import { makefiles } from '../../spec/suite/module-folder.js';
import type { KernelConfig } from '../kernel/kconfig/config.js';
import { type DkmsConf, readDkms } from './dkms.js';
import type { FolderContent } from './folder-content.js';

/** What Kbuild needs, beyond the files themselves, to build a folder's modules. */
export interface ModuleLayout {
  /** A generated Kbuild file, if the top folder has none that lists a module. */
  kbuild?: string;
  variables: string[];
  /** The subfolder in which the folder's own Makefile expects to be run. */
  home: string;
}

const listsModules = /^[^#\n]*\bobj-(m|\$[({]\w+[)}])\s*[:+?]?=/m;
const startsModule = /^\s*(module_(init|\w*driver\w*|misc_device)\s*\(|(\w+\s+)*init_module\s*\()/m;
/** Make cannot handle other characters in a list of objects. */
const plainPath = /^[\w./+-]+$/;

/**
 * Generates a Kbuild file: one module of all the C files, or one for each file if several have an init function. Files
 * with a main() are left out.
 */
function listSources(folder: string, content: FolderContent): string | undefined {
  const sources = Object.keys(content)
    .filter((path) => path.endsWith('.c') && plainPath.test(path))
    .map((path) => ({ object: path.replace(/c$/, 'o'), text: readIfThere(join(folder, path)) ?? '' }))
    .filter(({ text }) => !/\bmain\s*\([^;{]*\{/.test(text));
  const starters = sources.filter(({ text }) => startsModule.test(text) || /^MODULE_LICENSE\b/m.test(text));
  const [only, second] = starters;
  if (!only) return undefined;
  const includes = 'ccflags-y += -I$(src) -I$(src)/include\n';
  if (second || sources.length === 1) return `${includes}obj-m += ${starters.map(({ object }) => object).join(' ')}\n`;
  // A module of several objects cannot have the name of one of them.
  const objects = sources.map(({ object }) => object);
  const wanted = basename(folder).replace(/\W/g, '_');
  const name = objects.includes(`${wanted}.o`) ? `${wanted}_module` : wanted;
  return `${includes}obj-m += ${name}.o\n${name}-y := ${objects.join(' ')}\n`;
}

/** Finds out how a folder's modules are built. It reads Makefiles, and runs none. */
export function layoutOf(
  folder: string,
  content: FolderContent,
  config: KernelConfig,
  dkms: DkmsConf = readDkms(folder),
): ModuleLayout {
  const subfolders = [...new Set(Object.keys(content).map((path) => dirname(path)))];
  const kbuilds = subfolders.flatMap((path) => {
    const file = makefiles.map((name) => join(path, name)).find((name) => name in content);
    const text = (file && readIfThere(join(folder, file))) ?? '';
    return file && plainPath.test(path) && (listsModules.test(text) || basename(file) === 'Kbuild')
      ? [{ path, file, text }]
      : [];
  });
  const isInside = (path: string, outer: string): boolean => outer === '.' || `${path}/`.startsWith(`${outer}/`);
  const outermost = kbuilds.filter((it) => !kbuilds.some((other) => other !== it && isInside(it.path, other.path)));
  const named = outermost.filter(({ path }) => dkms.locations.some((location) => isInside(location, path)));
  const chosen = named.length > 0 ? named : outermost;

  // A folder from a kernel tree lists its modules under options, which nothing outside that tree sets.
  const options = chosen.flatMap(({ text }) =>
    /^\s*obj-m\b/m.test(text)
      ? []
      : [...text.matchAll(/^\s*obj-\$[({](CONFIG_\w+)[)}]/gm)]
          .map(([, name = '']) => name)
          .filter((name) => config.get(name.slice('CONFIG_'.length)) !== 'm'),
  );
  const stated = dkms.variables.some((word) => options.includes(word.replace(/=.*/, '')));
  const variables = [...(stated ? [] : new Set(options.map((name) => `${name}=m`))), ...dkms.variables];

  const [first, second] = chosen;
  if (first?.path === '.')
    return { variables, home: '.', kbuild: /^(Kbuild|Makefile)$/.test(first.file) ? undefined : first.text };
  if (first)
    return {
      variables,
      home: second ? '.' : first.path,
      kbuild: chosen.map(({ path }) => `obj-m += ${path}/\n`).join(''),
    };
  // The list may be in a file that the Makefile includes.
  if (/^\s*-?include\s/m.test(readIfThere(join(folder, 'Makefile')) ?? '')) return { variables, home: '.' };
  const kbuild = listSources(folder, content);
  if (kbuild) return { variables, home: '.', kbuild };
  // That step may write the Makefile or the sources.
  if (dkms.preBuild) return { variables, home: '.' };
  throw new UsageError(
    `${displayPath(folder)} holds no module: no Kbuild or Makefile in it sets obj-m, and no C file has a module_init`,
  );
}
