import { digest, digestFile } from '../../base/digest.js';
import { shellJoin } from '../../base/shell-line.js';
import type { DiskSpec } from '../../spec/suite/vm.js';
import { type Device, qemuValue, virtioDevice } from './device.js';

/** Unmounts the NVMe and USB disks and the first virtio disks. A mounted file system keeps its module from unloading. */
export function unmounter(virtioDisks: number): Device['release'] {
  const letters = 'abcdefghijklmnopqrstuvwxyz'.slice(0, virtioDisks);
  const mounted = new RegExp(`^/dev/(?:vd[${letters}]|sd[a-z]|nvme)\\w* (\\S+)`, 'gm');
  return async (side) => {
    const mounts = (await side.agent.readText('/proc/mounts', side.worker)) ?? '';
    for (const [, escaped = ''] of [...mounts.matchAll(mounted)].reverse()) {
      const folder = escaped.replace(/\\([0-7]{3})/g, (_, code) => String.fromCharCode(Number.parseInt(code, 8)));
      const { status, stderr } = await side.run(shellJoin(['umount', folder]));
      if (status !== 0) return `the disk cannot be unmounted after every process has ended: ${stderr}`;
    }
    return undefined;
  };
}

export const contentId = (spec: DiskSpec): string =>
  spec.image === undefined ? `zero-${spec.size}` : digestFile(spec.image);

/** A disk's backend. QEMU sends the guest's writes to a temporary file, so they are lost with the machine. */
export function driveArguments(spec: DiskSpec, id: string): string[] {
  const content =
    spec.image === undefined
      ? `file.driver=null-co,file.read-zeroes=on,file.size=${spec.size}`
      : `file.driver=file,file.locking=off,file.filename=${qemuValue(spec.image)}`;
  return ['-drive', `if=none,id=${id},format=raw,snapshot=on,${content}`];
}

/** The virtio disks, which the guest names /dev/vda, /dev/vdb and so on. */
export function scratchDisks(specs: DiskSpec[]): Device {
  const disks = specs.map((spec, index) => ({ spec, content: contentId(spec), drive: `disk${index || ''}` }));
  return {
    id: digest(disks.map(({ content }) => content)),
    name: 'disk',
    needs: { inferred: ['VIRTIO_BLK'] },
    drivers: [{ option: 'VIRTIO_BLK', module: 'virtio_blk' }],
    savable: false,
    // QEMU's arguments name a snapshot, so the serial number ties the snapshot to the disk's content.
    qemuArguments: (bus, arch) =>
      (bus === 'mmio' && arch?.qemu.reversesMmio ? disks.toReversed() : disks).flatMap(({ spec, content, drive }) => [
        ...driveArguments(spec, drive),
        ...['-device', `${virtioDevice('blk', bus)},drive=${drive},serial=${content.slice(0, 20)}`],
      ]),
  };
}
