import { copyFileSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Architecture } from '../../base/architecture.js';
import type { Artifact } from '../cache/cache.js';
import { readJson } from '../cache/json-file.js';
import type { BuildContext } from '../context.js';
import { copyModules, installedModules, openInTreeModules } from './in-tree-modules.js';
import { parseConfig } from './kconfig/config.js';
import type { Kernel } from './kernel.js';
import { packHeaders, unpackedHeaders } from './kernel-headers.js';

// The files that are kept of a kernel which kernrig has built.

/** The names of a stored kernel's files, and of the folder of its modules. */
export const storedNames = (arch: Architecture): string[] => [
  basename(arch.imagePath),
  'vmlinux',
  'config',
  'options.json',
  'headers.tar',
  'modules',
];

/** Copies a build's products, apart from `options.json`, from Kbuild's folders. */
export async function storeProducts(
  { src, out }: Record<'src' | 'out', string>,
  arch: Architecture,
  draft: string,
  context: BuildContext,
): Promise<void> {
  const products = { [basename(arch.imagePath)]: arch.imagePath, vmlinux: 'vmlinux', config: '.config' };
  for (const [name, path] of Object.entries(products)) copyFileSync(join(out, path), join(draft, name));
  copyModules(out, join(draft, 'modules'));
  await packHeaders(src, out, arch, join(draft, 'headers.tar'), context);
}

type StoredParts = 'id' | 'image' | 'vmlinux' | 'config' | 'optionNames' | 'inTreeModules' | 'headersId' | 'headers';

/** The members of a kernel that its stored files decide. */
export function openStoredKernel(
  { folder, files, facts: { release } }: Artifact<{ release: string }>,
  arch: Architecture,
  context: BuildContext,
): Pick<Kernel, StoredParts> {
  const image = basename(arch.imagePath);
  const headersId = files['headers.tar']?.digest ?? folder;
  return {
    id: files[image]?.digest ?? folder,
    image: join(folder, image),
    vmlinux: join(folder, 'vmlinux'),
    config: parseConfig(readFileSync(join(folder, 'config'), 'utf8')),
    optionNames: () => ({ names: readJson<string[]>(join(folder, 'options.json')) as string[], complete: true }),
    inTreeModules: openInTreeModules({ release, folder: join(folder, 'modules'), list: installedModules }, context),
    headersId,
    headers: () => unpackedHeaders(join(folder, 'headers.tar'), headersId, release, context),
  };
}
