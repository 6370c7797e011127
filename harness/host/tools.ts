import { accessSync, constants, readFileSync, statSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';
import { allArchitectures } from '../base/architecture.js';
import { EnvironmentError } from '../base/errors.js';

/** The package that holds something, for each package manager. */
export type Packages = Record<'apt' | 'dnf' | 'pacman' | 'zypper', string>;

/** The same name everywhere, but for the given exceptions. */
export function packaged(name: string, exceptions: Partial<Packages> = {}): Packages {
  return { apt: name, dnf: name, pacman: name, zypper: name, ...exceptions };
}

/** The programs that kernrig or Kbuild run. */
export const programs: Record<string, Packages> = {
  gcc: packaged('gcc'),
  make: packaged('make'),
  ld: packaged('binutils'),
  as: packaged('binutils'),
  addr2line: packaged('binutils'),
  objcopy: packaged('binutils'),
  flex: packaged('flex'),
  bison: packaged('bison'),
  bc: packaged('bc'),
  perl: packaged('perl'),
  git: packaged('git'),
  tar: packaged('tar'),
  gzip: packaged('gzip'),
  xz: packaged('xz', { apt: 'xz-utils' }),
  bzip2: packaged('bzip2'),
  flock: packaged('util-linux'),
};

/** The packages that hold a program, be it one of those, an emulator or a cross tool. */
export function packagesOf(program: string): Packages {
  for (const { qemu, triplet } of allArchitectures) {
    if (program === qemu.program) return packaged(program, qemu.packages);
    if (!program.startsWith(`${triplet}-`)) continue;
    const tool = /gcc(?:-\d+)?$/.exec(program)?.[0] ?? 'binutils';
    const [processor] = triplet.split('-');
    return packaged(`${tool}-${triplet}`, { pacman: `${triplet}-${tool}`, zypper: `cross-${processor}-${tool}` });
  }
  return programs[program] ?? packaged(program);
}

const installCommands: Record<keyof Packages, string> = {
  apt: 'apt-get install',
  dnf: 'dnf install',
  pacman: 'pacman -S --needed',
  zypper: 'zypper install',
};

/** Looks a program up as the shell would. */
export function findProgram(name: string): string | undefined {
  const folders = name.includes('/') ? ['.'] : (process.env.PATH ?? '').split(delimiter).filter(Boolean);
  return folders
    .map((folder) => resolve(folder, name))
    .find((path) => {
      try {
        accessSync(path, constants.X_OK);
        return statSync(path).isFile();
      } catch {
        return false;
      }
    });
}

/** The host's package manager, if it is one that kernrig knows. */
export function packageManager(): keyof Packages | undefined {
  if (findProgram('apt-get')) return 'apt';
  return (['dnf', 'pacman', 'zypper'] as const).find((name) => findProgram(name));
}

/** The one line that installs these packages on this host. */
export function installLine(wanted: Packages[]): string {
  const manager = packageManager();
  const names = [...new Set(wanted.map((packages) => packages[manager ?? 'apt']))].join(' ');
  if (!manager) return `install what Debian calls ${names}`;
  return `${process.getuid?.() === 0 ? '' : 'sudo '}${installCommands[manager]} ${names}`;
}

/** The path of a program, or an error that says how to get it. */
export function requireProgram(name: string): string {
  const path = findProgram(name);
  if (path) return path;
  const fix = name.includes('/') ? '' : `; to fix it: ${installLine([packagesOf(name)])}`;
  throw new EnvironmentError(`${name} is not installed${fix}`);
}

/** One field of /etc/os-release. */
export function osRelease(field: string): string | undefined {
  try {
    return new RegExp(`^${field}="?([^"\\n]*)`, 'm').exec(readFileSync('/etc/os-release', 'utf8'))?.[1];
  } catch {
    return undefined;
  }
}
