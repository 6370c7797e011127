import { resolve } from 'node:path';
import which from 'which';
import { allArchitectures, isNative } from '../base/architecture.js';
import { EnvironmentError } from '../base/errors.js';
import { readIfThere } from './whole-file.js';

/** A package's name under each package manager. */
export type Packages = Record<'apt' | 'dnf' | 'pacman' | 'zypper', string>;

export function packaged(name: string, exceptions: Partial<Packages> = {}): Packages {
  return { apt: name, dnf: name, pacman: name, zypper: name, ...exceptions };
}

/** The programs that are not in a package of the same name. */
const programPackages: Record<string, Packages> = {
  ld: packaged('binutils'),
  as: packaged('binutils'),
  addr2line: packaged('binutils'),
  objcopy: packaged('binutils'),
  xz: packaged('xz', { apt: 'xz-utils' }),
  flock: packaged('util-linux'),
  'mkfs.erofs': packaged('erofs-utils'),
};

export function packagesOf(program: string): Packages {
  for (const { qemu, triplet } of allArchitectures) {
    if (program === qemu.program) return packaged(program, qemu.packages);
    if (!program.startsWith(`${triplet}-`)) continue;
    const tool = /gcc(?:-\d+)?$/.exec(program)?.[0] ?? 'binutils';
    const [processor] = triplet.split('-');
    return packaged(`${tool}-${triplet}`, { pacman: `${triplet}-${tool}`, zypper: `cross-${processor}-${tool}` });
  }
  return programPackages[program] ?? packaged(program);
}

const installCommands: Record<keyof Packages, string> = {
  apt: 'apt-get install',
  dnf: 'dnf install',
  pacman: 'pacman -S --needed',
  zypper: 'zypper install',
};

/** Searches PATH. The result is absolute, since a child may run in another folder. */
export function findProgram(name: string): string | undefined {
  const others = allArchitectures.find((arch) => isNative(arch) && arch.qemu.program === name)?.qemu.otherNames ?? [];
  const path = which.sync(name, { nothrow: true }) ?? others.map(findProgram).find(Boolean);
  return path ? resolve(path) : undefined;
}

export function packageManager(): keyof Packages | undefined {
  if (findProgram('apt-get')) return 'apt';
  return (['dnf', 'pacman', 'zypper'] as const).find((name) => findProgram(name));
}

export function installLine(wanted: Packages[]): string {
  const manager = packageManager();
  const names = [...new Set(wanted.map((packages) => packages[manager ?? 'apt']))].join(' ');
  if (!manager) return `install what Debian calls ${names}`;
  return `${process.getuid?.() === 0 ? '' : 'sudo '}${installCommands[manager]} ${names}`;
}

/** Returns a program's path, or throws an error that says how to install it. */
export function requireProgram(name: string): string {
  const path = findProgram(name);
  if (path) return path;
  const fix = name.includes('/') ? '' : `; to fix it: ${installLine([packagesOf(name)])}`;
  throw new EnvironmentError(`${name} is not installed${fix}`);
}

export function osRelease(field: string): string | undefined {
  return new RegExp(`^${field}="?([^"\\n]*)`, 'm').exec(readIfThere('/etc/os-release') ?? '')?.[1];
}
