import { readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { digestFile } from '../../../base/digest.js';
import { displayPath } from '../../../base/display-path.js';
import { EnvironmentError, UsageError } from '../../../base/errors.js';
import { attempt } from '../../../host/subprocess.js';
import { suggest } from '../../../spec/yaml/problems.js';
import type { BuildContext } from '../../context.js';
import { type AptPackage, newest, openApt, parsePackages, type Suites } from '../../sources/apt.js';
import { CachedAptQuery } from '../../sources/apt-query.js';

/** `file` is set for a local `.deb`. */
export interface KernelPackage extends AptPackage {
  file?: string;
}

interface KernelPackages {
  /** The requested package comes first. */
  image: KernelPackage[];
  /** Empty if no headers are available. */
  headers: KernelPackage[];
  suites?: Suites;
}

/** Every version of a package. */
type Lookup = (name: string) => Promise<KernelPackage[]>;

/** Debian and Ubuntu split a kernel into these packages. Other dependencies, such as firmware, are not needed. */
const parts = { image: /^linux-(image|binary|modules|base)-/, headers: /^linux-(.+-)?(headers|kbuild)-/ };

/** Returns a package and its transitive dependencies whose names match `kind`. */
async function withParts(first: KernelPackage, kind: RegExp, lookup: Lookup): Promise<KernelPackage[]> {
  const all = [first];
  for (const { name: parent, version: parentVersion, depends = '' } of all) {
    for (const clause of depends.split(',')) {
      const [, name = '', exact] = /^\s*([^\s:(|]+)\S*(?: \(= (.+?)\))?/.exec(clause) ?? [];
      if (!kind.test(name) || all.some((it) => it.name === name)) continue;
      const versions = await lookup(name);
      const found = versions.find((it) => it.version === (exact ?? parentVersion)) ?? (!exact && newest(versions));
      if (!found) throw new EnvironmentError(`${parent} needs ${name}${exact ? ` ${exact}` : ''}, which is not there`);
      all.push(found);
    }
  }
  return all;
}

/** Resolves a package, which may be a metapackage, to a kernel's image, modules and headers. */
export async function kernelPackages(asked: KernelPackage, lookup: Lookup): Promise<KernelPackages> {
  const image = await withParts(asked, parts.image, lookup);
  const named = /^linux-image-(?:unsigned-)?(\d.*?)(?:-unsigned)?$/;
  const real = image.findLast(({ name }) => named.test(name));
  if (!real)
    throw new UsageError(`${asked.name} is not a kernel's image, and depends on none; name a linux-image package`);
  const versions = await lookup(real.name.replace(named, 'linux-headers-$1'));
  const headers = versions.find(({ version }) => version === real.version) ?? newest(versions);
  return { image, headers: headers ? await withParts(headers, parts.headers, lookup) : [] };
}

export const queryFor = (name: string, { cache }: BuildContext): CachedAptQuery<KernelPackages> =>
  new CachedAptQuery(cache.note('prebuilt', name));

/** Tries the host's own suites first, since their kernels match its compiler and libc. */
export async function packagesFromApt(name: string, context: BuildContext): Promise<KernelPackages> {
  const known = queryFor(name, context).read();
  if (known) return known;
  let missing = new Error();
  for (const suites of ['own', 'newer'] as const) {
    using apt = await openApt(context, suites);
    const asked = newest(await apt.show(name));
    if (asked) {
      const packages = { ...(await kernelPackages(asked, apt.show)), suites };
      if (apt.complete) queryFor(name, context).write(packages);
      return packages;
    }
    const names = await apt.names('linux-image-');
    const hint = names.includes(`linux-image-${name}`) ? `; did you mean "linux-image-${name}"?` : suggest(name, names);
    missing = apt.complete
      ? new UsageError(`apt has no package "${name}"${hint || '; see "apt-cache search linux-image"'}`)
      : new EnvironmentError(`apt has no package "${name}" in the suites that it could read\n${apt.complaints}`);
  }
  throw missing;
}

/** Reads a `.deb`; the kernel's other packages are looked for beside it. */
export async function packagesFromFile(file: string, { signal }: BuildContext): Promise<KernelPackages> {
  async function read(path: string): Promise<KernelPackage[]> {
    const { exitCode, stdout, stderr } = await attempt('dpkg-deb', ['--field', path], { signal });
    if (exitCode !== 0) throw new UsageError(`${displayPath(path)} is not a Debian package: ${stderr.trim()}`);
    return parsePackages(`${stdout.trim()}\nSHA256: ${digestFile(path)}`).map((it) => ({ ...it, file: path }));
  }
  const neighbours = readdirSync(dirname(file)).filter((name) => name.endsWith('.deb'));
  const lookup: Lookup = async (name) => {
    const files = neighbours.filter((it) => it.startsWith(`${name}_`));
    return (await Promise.all(files.map((it) => read(join(dirname(file), it))))).flat();
  };
  return kernelPackages((await read(file))[0] as KernelPackage, lookup);
}
