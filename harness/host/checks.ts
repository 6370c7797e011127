import { type Architecture, defaultArchitecture, isNative, toolPrefix } from '../base/architecture.js';
import { EnvironmentError } from '../base/errors.js';
import { isStaticFor } from './elf.js';
import { attempt } from './subprocess.js';
import { findProgram, installLine, type Packages, packaged, packagesOf } from './tools.js';

/** A program or library that the host must have. */
export interface Need {
  name: string;
  packages: Packages;
  met(): Promise<boolean>;
}

export function findBusybox(arch = defaultArchitecture): string | undefined {
  return [`busybox-${arch.name}`, 'busybox', 'busybox-static', 'busybox.static', '/usr/sbin/busybox']
    .map(findProgram)
    .find((file) => file && isStaticFor(arch, file));
}

/** The arguments for `sh` that test whether a compiler command can link a program that includes `header`. */
export const linkProbe = (header: string, command: string[]): string[] => [
  '-c',
  `printf '#include <${header}>\\nint main(void) { return 0; }\\n' | "$@" -x c - -o /dev/null`,
  'sh',
  ...command,
];

const links = async (command: string[], header: string): Promise<boolean> =>
  (await attempt('/bin/sh', linkProbe(header, command))).exitCode === 0;

const installed = (...names: string[]): Need[] =>
  names.map((name) => ({ name, packages: packagesOf(name), met: async () => findProgram(name) !== undefined }));

/** The programs that Kbuild runs besides the kernel's compiler. A container's image needs them too. */
export const kbuildPrograms = ['gcc', 'make', 'ld', 'flex', 'bison', 'bc', 'perl', 'gzip'];

export function staticLibrary(arch: Architecture, compiler = [`${toolPrefix(arch)}gcc`]): Need {
  return {
    name: `a static C library${isNative(arch) ? '' : ` for ${arch.name}`}`,
    packages: isNative(arch)
      ? { apt: 'libc6-dev', dnf: 'glibc-static', pacman: 'glibc', zypper: 'glibc-devel-static' }
      : packaged(`${arch.triplet}-glibc`, { apt: `libc6-dev-${arch.debian}-cross` }),
    met: () => links([...compiler, '-static'], 'stdio.h'),
  };
}

/** Only a kernel with certificates, such as `defconfig`, needs the headers. One that signs modules needs the program. */
export const openssl: Need[] = [
  {
    name: 'OpenSSL headers',
    packages: { apt: 'libssl-dev', dnf: 'openssl-devel', pacman: 'openssl', zypper: 'libopenssl-devel' },
    met: () => links(['gcc', '-lcrypto'], 'openssl/bio.h'),
  },
  ...installed('openssl'),
];

export function needsFor(arch: Architecture): Record<'sources' | 'kernel' | 'programs' | 'guests', Need[]> {
  const prefix = toolPrefix(arch);
  const libelf = {
    name: 'libelf headers',
    packages: { apt: 'libelf-dev', dnf: 'elfutils-libelf-devel', pacman: 'libelf', zypper: 'libelf-devel' },
    met: () => links(['gcc', '-lelf'], 'gelf.h'),
  };
  const busybox = {
    name: 'a static busybox',
    packages: packaged('busybox', { apt: 'busybox-static', zypper: 'busybox-static' }),
    met: async () => findBusybox(arch) !== undefined,
  };
  return {
    sources: installed('git', 'tar', 'xz', 'bzip2', 'flock'),
    kernel: [...installed(...kbuildPrograms), ...(arch.objtool ? [libelf] : [])],
    programs: [...(prefix ? installed(`${prefix}gcc`) : []), staticLibrary(arch)],
    // Another architecture's busybox cannot be installed beside the host's, so it is fetched into the cache.
    guests: [...installed(arch.qemu.program, `${prefix}addr2line`, `${prefix}objcopy`), ...(prefix ? [] : [busybox])],
  };
}

export async function unmetNeeds(wanted: Need[]): Promise<Need[]> {
  const met = await Promise.all(wanted.map((need) => need.met()));
  return wanted.filter((_, index) => !met[index]);
}

export function describeUnmet(gaps: Need[]): string {
  const fix = installLine(gaps.map((gap) => gap.packages));
  return `this host lacks ${gaps.map((gap) => gap.name).join(', ')}; to fix it: ${fix}`;
}

/** A later stage may need more, so the message points to the command that checks everything. */
export async function requireNeeds(wanted: Need[]): Promise<void> {
  const gaps = await unmetNeeds(wanted);
  if (gaps.length > 0) throw new EnvironmentError(`${describeUnmet(gaps)}\n"kernrig doctor" checks the rest as well`);
}

export function checkHost(part: keyof ReturnType<typeof needsFor>, arch = defaultArchitecture): Promise<void> {
  return requireNeeds(needsFor(arch)[part]);
}
