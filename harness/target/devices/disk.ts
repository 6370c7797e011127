import type { SideProcess } from '../../agent/side-process.js';
import { digestFile } from '../../base/digest.js';
import { shellJoin } from '../../base/shell-line.js';
import type { DiskSpec } from '../../spec/suite/vm.js';
import { type Device, virtioDevice } from './device.js';

/** A mounted file system would keep its module from unloading. */
async function unmount(side: SideProcess): Promise<string | undefined> {
  const mounts = (await side.agent.readText('/proc/mounts', side.worker)) ?? '';
  for (const [, escaped = ''] of [...mounts.matchAll(/^\/dev\/vda\d* (\S+)/gm)].reverse()) {
    const folder = escaped.replace(/\\([0-7]{3})/g, (_, code) => String.fromCharCode(Number.parseInt(code, 8)));
    const { status, stderr } = await side.run(shellJoin(['umount', folder]));
    if (status !== 0) return `the disk cannot be unmounted after every process has ended: ${stderr}`;
  }
  return undefined;
}

/** A scratch disk. QEMU sends the guest's writes to a temporary file, so they are lost with the machine. */
export function scratchDisk(spec: DiskSpec): Device {
  const id = spec.image === undefined ? `zero-${spec.size}` : digestFile(spec.image);
  const content =
    spec.image === undefined
      ? `file.driver=null-co,file.read-zeroes=on,file.size=${spec.size}`
      : `file.driver=file,file.locking=off,file.filename=${spec.image.replaceAll(',', ',,')}`;
  return {
    id,
    name: 'disk',
    needs: { inferred: ['VIRTIO_BLK'] },
    drivers: [{ option: 'VIRTIO_BLK', module: 'virtio_blk' }],
    savable: false,
    // QEMU's arguments name a snapshot, so the serial number ties the snapshot to the disk's content.
    qemuArguments: (bus) => [
      ...['-drive', `if=none,id=disk,format=raw,snapshot=on,${content}`],
      ...['-device', `${virtioDevice('blk', bus)},drive=disk,serial=${id.slice(0, 20)}`],
    ],
    release: unmount,
  };
}
