import { constants, existsSync } from 'node:fs';
import { type GuestShell, initramfsMount } from '../../agent/guest-shell.js';
import { type Architecture, isNative } from '../../base/architecture.js';
import type { BuildContext } from '../../build/context.js';
import { hostsFile } from '../../build/guest/initramfs.js';
import type { Kernel } from '../../build/kernel/kernel.js';
import { headerFolders } from '../../build/kernel/kernel-headers.js';
import { packageManager, requireProgram } from '../../host/tools.js';
import type { Suite } from '../../spec/suite/suite.js';
import type { UserlandSpec } from '../../spec/suite/userland.js';
import type { Device } from '../../target/devices/device.js';
import type { UserlandCarrier } from '../../target/devices/userland.js';
import { type GuestFile, guestFolder, guestLink, guestText, isWithin } from './guest-files.js';
import { onPath } from './tools.js';

/** A root file system that takes the place of busybox once a machine has started. */
export interface Userland {
  kind: 'host' | 'packages' | 'image';
  device: Device;
  /** The folders that start empty in each test, with their modes. */
  emptied: Record<string, string>;
  shell: GuestShell;
}

const agent = `${initramfsMount}/init`;
const path = '/usr/local/bin:/usr/local/sbin:/usr/sbin:/usr/bin:/sbin:/bin';

const busybox = `${initramfsMount}/bin/busybox`;
/** An image has a PATH of its own. This folder comes before it, with links to sudo and to the suite's commands. */
const firstOnPath = `${initramfsMount}/usr/local/bin`;

/**
 * What kernrig adds to a userland. Its own sudo would ask for a password. If it lacks kmod or a shell, it gets
 * busybox's. `commands` names the suite's programs and tools.
 */
export function userlandAdditions({ kind }: Userland, commands: string[]): GuestFile[] {
  const forImage = [
    guestLink('/bin/sh', busybox),
    guestText('/etc/passwd', 'root:x:0:0::/root:/bin/sh\n'),
    guestText('/etc/group', 'root:x:0:\n'),
    ...['sudo', ...commands].map((name) => guestLink(`${firstOnPath}/${name}`, onPath(name))),
  ];
  const ifMissing = [
    guestFolder('/root'),
    ...['insmod', 'rmmod', 'lsmod', 'modprobe', 'modinfo'].map((name) => guestLink(`/sbin/${name}`, busybox)),
    ...(kind === 'image' ? forImage : []),
  ];
  return [
    guestText('/etc/hosts', hostsFile),
    ...[onPath('sudo'), '/usr/bin/sudo'].map((link) => guestLink(link, agent)),
    ...ifMissing.map((file) => ({ ...file, ifMissing: true })),
  ];
}

/** The reason why this host cannot give a guest the userland, if there is one. A missing tool is an error. */
export function whyNoUserland(spec: UserlandSpec, arch: Architecture): string | undefined {
  if (spec === 'busybox') return undefined;
  if (spec === 'host')
    return isNative(arch) ? undefined : "needs a guest that can run the host's programs, for its userland";
  if ('image' in spec) requireProgram('fakeroot');
  else if (packageManager() !== 'apt') return 'needs a host with apt, for the packages of its userland';
  requireProgram('mkfs.erofs');
  return undefined;
}

export async function openUserland(
  spec: Exclude<UserlandSpec, 'busybox'>,
  arch: Architecture,
  { device }: UserlandCarrier,
  context: BuildContext,
): Promise<Userland> {
  // Debian's sh lacks much that busybox's has, so a suite is more at home in bash.
  const shellWith = (hasBash: boolean): GuestShell => ({
    program: hasBash ? '/bin/bash' : '/bin/sh',
    agent,
    env: {},
    path,
  });
  const emptied = { '/tmp': '1777', '/run': '755' };
  if (spec === 'host') {
    // The host's files are read with our rights, so root's home is of use only if we are root.
    const home = process.getuid?.() === 0 ? undefined : { '/root': '755' };
    const shell = shellWith(existsSync('/bin/bash'));
    return { kind: 'host', device: device('host'), shell, emptied: { ...emptied, ...home } };
  }
  if ('packages' in spec) {
    const { buildPackageRoot } = await import('../../build/guest/package-root.js');
    const root = await buildPackageRoot(spec.packages, arch, context);
    return { kind: 'packages', device: device(root), shell: shellWith(true), emptied };
  }
  const { buildContainerRoot } = await import('../../build/guest/container-root.js');
  const root = await buildContainerRoot(spec.image, arch, context);
  const { PATH = path, HOME: _, ...env } = root.env;
  const folders = new Set([firstOnPath, ...`${PATH}:${path}`.split(':')]);
  const shell = { ...shellWith(root.hasBash), env, path: [...folders].join(':') };
  return { kind: 'image', device: device(root), shell, emptied };
}

/** The files that a suite reads through the userland `host`: its workdir, its tools, and the headers for Kbuild. */
export async function hostPathsOf(
  { workdir, modules }: Suite<unknown>,
  tools: GuestFile[],
  kernel: Kernel,
): Promise<string[]> {
  const linked = tools.flatMap(({ mode, source }) => (mode === constants.S_IFLNK ? `${source}` : []));
  if (workdir === undefined) return linked;
  const builds = modules.some(({ inWorkdir }) => inWorkdir !== undefined);
  return [workdir, ...linked, ...(builds ? headerFolders(await kernel.headers()) : [])];
}

/** Whether a path of the host is there in the guest too. */
export function showsHostPath(userland: Userland | undefined, path: string): boolean {
  const hidden = ['/dev', '/proc', '/sys', ...Object.keys(userland?.emptied ?? {})];
  return userland?.kind === 'host' && !hidden.some((folder) => isWithin(folder, path));
}
