import { existsSync, readdirSync, readlinkSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { Architecture } from '../../base/architecture.js';
import { capture } from '../../host/subprocess.js';
import { readIfThere } from '../../host/whole-file.js';
import { manifestName } from '../cache/manifest.js';
import type { BuildContext } from '../context.js';

const hostTools = ['tools/objtool/objtool', 'tools/bpf/resolve_btfids/resolve_btfids'];

/** Packs what Kbuild needs to build a module, so that a kernel outlives its build tree. */
export async function packHeaders(
  src: string,
  out: string,
  arch: Architecture,
  tarball: string,
  { signal }: BuildContext,
): Promise<void> {
  const makefiles = readdirSync(join(src, arch.folder)).filter((name) => name.startsWith('Makefile'));
  const from = (folder: string, paths: string[]): string[] => [
    '-C',
    folder,
    ...paths.filter((path) => existsSync(join(folder, path))),
  ];
  const reproducible = ['--sort=name', '--mtime=@1', '--owner=0', '--group=0', '--numeric-owner', '--mode=go=rX'];
  const unneeded = ['.*.cmd', '*.o', 'scripts/kconfig', 'scripts/dtc'].map((pattern) => `--exclude=${pattern}`);
  const shared = ['include', 'scripts', `${arch.folder}/include`];
  const sources = from(src, ['Makefile', ...shared, ...makefiles.sort().map((name) => `${arch.folder}/${name}`)]);
  const generated = from(out, ['.config', 'Module.symvers', ...shared, ...hostTools]);
  await capture('tar', ['--create', '--file', tarball, ...reproducible, ...unneeded, ...sources, ...generated], {
    signal,
  });
}

export async function unpackedHeaders(
  tarball: string,
  id: string,
  release: string,
  context: BuildContext,
): Promise<string> {
  const recipe = { kind: 'headers', label: `the headers of ${release}`, inputs: [id] };
  const { folder } = await context.cache.artifact(recipe, async (draft) => {
    await capture('tar', ['--extract', '--no-same-owner', '--file', tarball], { cwd: draft, signal: context.signal });
    return {};
  });
  return folder;
}

/** The folders that a module's build reads. `O=` folders and distributions' headers refer to other folders. */
export function headerFolders(headers: string): string[] {
  // Headers in the cache are complete, and a series may have written their Makefile to name any folder of the user.
  if (existsSync(join(headers, manifestName))) return [headers];
  const folders = new Set([headers]);
  for (const link of readdirSync(headers, { withFileTypes: true }).filter((entry) => entry.isSymbolicLink())) {
    const target = resolve(headers, readlinkSync(join(headers, link.name)));
    folders.add(link.name === 'source' ? target : dirname(target));
  }
  const included = /^include ([^\s$]+)\/Makefile$/m.exec(readIfThere(join(headers, 'Makefile')) ?? '')?.[1];
  return included ? [...folders, resolve(headers, included)] : [...folders];
}
