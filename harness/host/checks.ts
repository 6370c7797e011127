import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { EnvironmentError } from '../errors.js';
import { type Architecture, defaultArchitecture } from '../spec/architecture.js';
import { scratchFolder } from './scratch.js';
import { attempt } from './subprocess.js';
import { findProgram, installLine, type Packages, packaged, programs } from './tools.js';

/** Something that the host must have. */
export interface Need {
  name: string;
  packages: Packages;
  met(): Promise<boolean>;
}

/** A static executable has no PT_INTERP among its program headers. */
function isStatic(file: string): boolean {
  const elf = readFileSync(file);
  if (elf.toString('latin1', 0, 5) !== '\x7fELF\x02') return false;
  const [start, size, count] = [Number(elf.readBigUInt64LE(32)), elf.readUInt16LE(54), elf.readUInt16LE(56)];
  return Array.from({ length: count }, (_, index) => elf.readUInt32LE(start + index * size)).every(
    (type) => type !== 3,
  );
}

/** The host's static busybox, which becomes the guest's shell. */
export function findBusybox(): string | undefined {
  return ['busybox', 'busybox-static', 'busybox.static', '/usr/sbin/busybox']
    .map(findProgram)
    .find((file) => file && isStatic(file));
}

async function links(header: string, flags: string[]): Promise<boolean> {
  if (!findProgram('gcc')) return false;
  await using scratch = await scratchFolder();
  writeFileSync(join(scratch.path, 'probe.c'), `#include <${header}>\nint main(void) { return 0; }\n`);
  return (await attempt('gcc', ['probe.c', ...flags], { cwd: scratch.path })).exitCode === 0;
}

const installed = (...names: string[]): Need[] =>
  names.map((name) => ({
    name,
    packages: programs[name] ?? packaged(name),
    met: async () => findProgram(name) !== undefined,
  }));

/** What each part of the work needs. */
export const needs = {
  kernel: [
    ...installed('gcc', 'make', 'ld', 'flex', 'bison', 'bc', 'perl', 'git', 'tar', 'gzip', 'xz', 'bzip2', 'flock'),
    {
      name: 'libelf headers',
      packages: { apt: 'libelf-dev', dnf: 'elfutils-libelf-devel', pacman: 'libelf', zypper: 'libelf-devel' },
      met: () => links('gelf.h', ['-lelf']),
    },
  ],
  programs: [
    {
      name: 'a static C library',
      packages: { apt: 'libc6-dev', dnf: 'glibc-static', pacman: 'glibc', zypper: 'glibc-devel-static' },
      met: () => links('stdio.h', ['-static']),
    },
  ],
  guests: [
    ...installed('qemu-system-x86_64', 'addr2line', 'objcopy'),
    {
      name: 'a static busybox',
      packages: packaged('busybox', { apt: 'busybox-static', zypper: 'busybox-static' }),
      met: async () => findBusybox() !== undefined,
    },
  ],
} satisfies Record<string, Need[]>;

/** Those of some needs that this host does not meet. */
export async function unmet(wanted: Need[]): Promise<Need[]> {
  const met = await Promise.all(wanted.map((need) => need.met()));
  return wanted.filter((_, index) => !met[index]);
}

/** Fails before long work starts, with the one line that installs what it lacks. */
export async function checkHost(part: keyof typeof needs, _arch: Architecture = defaultArchitecture): Promise<void> {
  const gaps = await unmet(needs[part]);
  if (gaps.length === 0) return;
  const fix = installLine(gaps.map((gap) => gap.packages));
  throw new EnvironmentError(`this host lacks ${gaps.map((gap) => gap.name).join(', ')}; to fix it: ${fix}`);
}
