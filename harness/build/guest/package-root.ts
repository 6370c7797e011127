import {
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  realpathSync,
  renameSync,
  rmdirSync,
  rmSync,
  type Stats,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { type Architecture, isNative } from '../../base/architecture.js';
import { EnvironmentError, UsageError } from '../../base/errors.js';
import { scratchFolder } from '../../host/scratch.js';
import { attempt, capture } from '../../host/subprocess.js';
import { readIfThere } from '../../host/whole-file.js';
import type { BuildContext } from '../context.js';
import { type AptPackage, openApt } from '../sources/apt.js';
import { CachedAptQuery } from '../sources/apt-query.js';
import { alternativeLinks } from './package-links.js';

// Packages are only unpacked. Their scripts would need root, and could not run for another architecture.

/**
 * Every root gets these, where an archive has them. mawk and usr-is-merged settle two choices among the essential packages'
 * dependencies. netbase has /etc/protocols and /etc/services, which programs such as ip read without depending on it.
 */
const preferred = ['mawk', 'usr-is-merged', 'netbase'];

const statOf = (path: string): Stats | undefined => lstatSync(path, { throwIfNoEntry: false });

const aptFor = (arch: Architecture, context: BuildContext): ReturnType<typeof openApt> =>
  openApt(context, 'own', isNative(arch) ? undefined : arch);

/** The named packages and the essential ones, with all that they depend on. */
async function resolvePackages(names: string[], arch: Architecture, context: BuildContext): Promise<AptPackage[]> {
  using apt = await aptFor(arch, context);
  const offered = new Set((await apt.show(...names, ...preferred)).map(({ name }) => name));
  const unknown = names.find((name) => !offered.has(name));
  if (unknown && !apt.complete)
    throw new EnvironmentError(`apt cannot tell whether there is a package "${unknown}":\n${apt.complaints}`);
  if (unknown)
    throw new UsageError(`the userland names "${unknown}", and this host's apt has no such package for ${arch.name}`);
  return await apt.installation([`?and(?essential,?architecture(${arch.debian}))`, ...offered]);
}

/** Moves a folder's content into another folder, and keeps what is there already. */
function mergeInto(source: string, target: string): void {
  if (!statOf(target)) renameSync(source, target);
  else if (statOf(source)?.isDirectory() && statOf(target)?.isDirectory()) {
    for (const name of readdirSync(source)) mergeInto(join(source, name), join(target, name));
    rmdirSync(source);
  } else rmSync(source, { recursive: true });
}

/** Does what the scripts of the essential packages and update-alternatives would have done. */
function configure(root: string, scripts: string[]): void {
  for (const name of ['bin', 'sbin', 'lib', 'lib32', 'lib64']) {
    if (statOf(join(root, name))?.isDirectory()) mergeInto(join(root, name), join(root, 'usr', name));
    if (!statOf(join(root, name)) && statOf(join(root, 'usr', name))) symlinkSync(`usr/${name}`, join(root, name));
  }
  for (const name of ['mnt', 'opt', 'srv', 'media']) mkdirSync(join(root, name), { recursive: true });

  // A package's absolute link leads out of the root while that is a folder of the host.
  const isFree = (path: string): boolean =>
    existsSync(dirname(path)) && `${realpathSync(dirname(path))}/`.startsWith(`${root}/`) && !statOf(path);
  const templates = {
    'etc/passwd': 'usr/share/base-passwd/passwd.master',
    'etc/group': 'usr/share/base-passwd/group.master',
    'etc/profile': 'usr/share/base-files/profile',
    'etc/nsswitch.conf': 'usr/share/libc-bin/nsswitch.conf',
  };
  for (const [path, template] of Object.entries(templates)) {
    const text = readIfThere(join(root, template));
    if (text !== undefined && isFree(join(root, path))) writeFileSync(join(root, path), text);
  }
  const links = {
    '/etc/mtab': '/proc/self/mounts',
    '/var/run': '/run',
    ...Object.fromEntries(alternativeLinks(scripts)),
  };
  for (const [link, target] of Object.entries(links))
    if (isFree(join(root, link))) symlinkSync(target, join(root, link));
}

/** Makes a root file system of the packages in the folder `debs`. The path `root` must hold no symlink. */
export async function unpackRoot(debs: string, root: string, signal: AbortSignal): Promise<void> {
  const files = readdirSync(debs).map((name) => join(debs, name));
  const scripts: string[] = [];
  for (const file of files) {
    await capture('dpkg-deb', ['--extract', file, root], { signal });
    scripts.push((await attempt('dpkg-deb', ['--info', file, 'postinst'], { signal })).stdout);
  }
  configure(root, scripts);
}

async function makeImage(debs: string, image: string, { signal }: BuildContext): Promise<void> {
  const root = join(realpathSync(debs), 'root');
  await unpackRoot(debs, root, signal);
  // With a fixed time and UUID, and no extended attributes of the host, the same packages give the same image.
  await capture('mkfs.erofs', ['--all-root', '-T0', '-x-1', '-U00000000-0000-4000-8000-000000000000', image, root], {
    signal,
  });
}

/** Builds an EROFS image of some packages from the host's own apt sources. That needs no root. */
export async function buildPackageRoot(
  wanted: string[],
  arch: Architecture,
  context: BuildContext,
): Promise<{ id: string; file: string }> {
  const names = [...new Set(wanted)].sort();
  const query = new CachedAptQuery<AptPackage[]>(context.cache.note('userland-packages', preferred, names, arch.name));
  let packages = query.read();
  if (!packages) {
    packages = await resolvePackages(names, arch, context);
    query.write(packages);
  }
  const label = `the userland with ${names.join(', ') || 'the essential packages'}`;
  const recipe = { kind: 'userland', label, inputs: packages.map(({ sha256 }) => sha256).sort() };
  const { key, folder } = await context.cache.artifact(recipe, async (draft) => {
    await using debs = await scratchFolder(draft);
    {
      using apt = await aptFor(arch, context);
      await query.dropOnFailure(apt.download(packages, debs.path));
    }
    using _task = context.progress.task(`making ${label}, from ${packages.length} packages`);
    await makeImage(debs.path, join(draft, 'root.erofs'), context);
    return {};
  });
  return { id: key, file: join(folder, 'root.erofs') };
}
