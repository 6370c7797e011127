import { existsSync } from 'node:fs';
import { type GuestShell, initramfsMount } from '../../agent/guest-shell.js';
import { type Architecture, isNative } from '../../base/architecture.js';
import type { BuildContext } from '../../build/context.js';
import { hostsFile } from '../../build/guest/initramfs.js';
import { packageManager, requireProgram } from '../../host/tools.js';
import type { UserlandSpec } from '../../spec/suite/userland.js';
import type { Device } from '../../target/devices/device.js';
import { hostShare, userlandDisk } from '../../target/devices/userland.js';
import { type GuestFile, guestLink, guestText, isWithin } from './guest-files.js';

/** A root file system that takes the place of busybox once a machine has started. */
export interface Userland {
  kind: 'host' | 'packages';
  device: Device;
  /** The folders that start empty in each test, with their modes. */
  emptied: Record<string, string>;
  shell: GuestShell;
  /** What kernrig adds to it. */
  files: GuestFile[];
}

const agent = `${initramfsMount}/init`;
const path = '/usr/local/bin:/usr/local/sbin:/usr/sbin:/usr/bin:/sbin:/bin';

/** A userland's own sudo would ask for a password. A userland without kmod gets busybox's tools for modules. */
const files: GuestFile[] = [
  guestText('/etc/hosts', hostsFile),
  ...['/usr/local/bin/sudo', '/usr/bin/sudo'].map((link) => guestLink(link, agent)),
  ...['insmod', 'rmmod', 'lsmod', 'modprobe', 'modinfo'].map((name) => ({
    ...guestLink(`/sbin/${name}`, `${initramfsMount}/bin/busybox`),
    ifMissing: true,
  })),
];

/** The reason why this host cannot give a guest the userland, if there is one. A missing tool is an error. */
export function whyNoUserland(spec: UserlandSpec, arch: Architecture): string | undefined {
  if (spec === 'busybox') return undefined;
  if (spec === 'host')
    return isNative(arch) ? undefined : "needs a guest that can run the host's programs, for its userland";
  if (packageManager() !== 'apt') return 'needs a host with apt, for the packages of its userland';
  requireProgram('mkfs.erofs');
  return undefined;
}

export async function openUserland(
  spec: Exclude<UserlandSpec, 'busybox'>,
  arch: Architecture,
  context: BuildContext,
): Promise<Userland> {
  // Debian's sh lacks much that busybox's has, so a suite is more at home in bash.
  const program = spec !== 'host' || existsSync('/bin/bash') ? '/bin/bash' : '/bin/sh';
  const common = { shell: { program, agent, env: {}, path }, files };
  const emptied = { '/tmp': '1777', '/run': '755' };
  if (spec === 'host') {
    // QEMU reads the host's files with our rights, so root's home is of use only if we are root.
    const home = process.getuid?.() === 0 ? undefined : { '/root': '755' };
    return { ...common, kind: 'host', device: hostShare, emptied: { ...emptied, ...home } };
  }
  const { buildPackageRoot } = await import('../../build/guest/package-root.js');
  return {
    ...common,
    kind: 'packages',
    device: userlandDisk(await buildPackageRoot(spec.packages, arch, context)),
    emptied,
  };
}

/** Whether a path of the host is there in the guest too. */
export function showsHostPath(userland: Userland | undefined, path: string): boolean {
  const hidden = ['/dev', '/proc', '/sys', ...Object.keys(userland?.emptied ?? {})];
  return userland?.kind === 'host' && !hidden.some((folder) => isWithin(folder, path));
}
