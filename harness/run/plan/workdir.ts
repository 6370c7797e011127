import { readdirSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { packageFile } from '../../base/package-files.js';
import type { Kernel } from '../../build/kernel/kernel.js';
import { guestPathOf, type SuiteModule } from '../engine/guest-modules.js';
import { copyOf, type GuestFile, guestFolder, guestLink, guestText } from './guest-files.js';

/** Folders that are large, and that a copy of a workdir leaves out. */
export const notCopied = ['.git', '.kernrig', 'node_modules'];

/** What Kbuild made on the host is for another kernel. */
const isKbuildProduct = (name: string, names: string[]): boolean =>
  /^\..+\.cmd$|\.mod\.c$/.test(name) || names.includes(`.${name}.cmd`);

export const copyOfWorkdir = (workdir: string): GuestFile[] =>
  copyOf(workdir, workdir, (name, names) => notCopied.includes(name) || isKbuildProduct(name, names));

/** The guest's /lib/modules/RELEASE/build, which a module's own Makefile calls. guest/kbuild describes it. */
async function buildFolder(kernel: Kernel, list: string[][], seesHost: boolean): Promise<GuestFile[]> {
  const at = (name: string): string => join('/lib/modules', kernel.release, 'build', name);
  const headers = seesHost ? await kernel.headers() : undefined;
  const links = (folder: string): GuestFile[] => [
    ...readdirSync(folder).map((name) => guestLink(at(name), join(folder, name))),
    guestLink(at('kernrig-headers'), folder),
  ];
  // The host's own folder of that name is a link if the guest runs the host's kernel, and a new link replaces it.
  const own = join(dirname(at('')), 'kernrig-build');
  return [
    guestFolder(own),
    guestLink(at(''), own),
    ...(headers ? links(headers) : []),
    ...copyOf(packageFile('guest/kbuild'), at('')),
    guestText(at('kernrig-modules'), list.map((fields) => `${fields.join('\t')}\n`).join('')),
  ];
}

/**
 * The files that make a workdir, with each module where its own Makefile would have put it. A guest that `seesHost`
 * has the folder already, under its throwaway layer.
 */
export async function workdirFiles(
  workdir: string,
  modules: SuiteModule[],
  kernel: Kernel,
  seesHost: boolean,
): Promise<GuestFile[]> {
  const placed = modules.map((module) => {
    const inWorkdir = module.spec?.inWorkdir;
    return {
      module,
      path: inWorkdir === undefined ? join(workdir, basename(module.path)) : join(workdir, inWorkdir, module.path),
    };
  });
  // A Makefile may call Kbuild on the module's own folder, or on any folder above it.
  const homesOf = (path: string): string[] => (path === workdir ? [] : [dirname(path), ...homesOf(dirname(path))]);
  const list = placed.flatMap(({ module, path }) =>
    module.spec?.inWorkdir === undefined
      ? []
      : homesOf(path).map((home) => [
          home,
          path.slice(home.length + 1),
          guestPathOf(module),
          ...(module.spec?.make ?? []),
        ]),
  );
  return [
    ...(seesHost ? [] : copyOfWorkdir(workdir)),
    ...placed.map(({ module, path }) => ({ path, source: module.stripped, mode: 0o644 })),
    ...(list.length > 0 ? await buildFolder(kernel, list, seesHost) : []),
  ];
}
