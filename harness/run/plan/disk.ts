import type { SideProcess } from '../../agent/side-process.js';
import { digestFile } from '../../base/digest.js';
import { shellLine } from '../../base/shell-line.js';
import type { DiskSpec } from '../../spec/suite/guest-extras.js';
import type { Disk } from '../../target/target.js';

/** The disk that a machine is given. */
export function diskOf(spec: DiskSpec): Disk {
  return { ...spec, id: spec.image === undefined ? `zero-${spec.size}` : digestFile(spec.image) };
}

/** Unmounts what a test left mounted of the disk, which would pin a file system's module. Returns why it could not. */
export async function unmountDisk(side: SideProcess): Promise<string | undefined> {
  const mounts = (await side.agent.readText('/proc/mounts', side.lane)) ?? '';
  for (const [, escaped = ''] of [...mounts.matchAll(/^\/dev\/vda\d* (\S+)/gm)].reverse()) {
    const folder = escaped.replace(/\\([0-7]{3})/g, (_, code) => String.fromCharCode(Number.parseInt(code, 8)));
    const { status, stderr } = await side.run(shellLine(['umount', folder]));
    if (status !== 0) return `the disk cannot be unmounted after every process has ended: ${stderr}`;
  }
  return undefined;
}
