import { type Device, virtioDevice } from './device.js';

/** The 9p tag of the host's files, and the serial number of the disk that holds a root of packages. */
export const userlandTag = 'kernrig-userland';

/** Both userlands ask for the same options, so that they share one kernel. */
export const userlandNeeds: Device['needs'] = {
  full: true,
  inferred: ['9P_FS', 'EROFS_FS', 'NET_9P_VIRTIO', 'OVERLAY_FS', 'VIRTIO_BLK'],
};

const overlay = { option: 'OVERLAY_FS', module: 'overlay' };

const hostDrivers: Device['drivers'] = [
  overlay,
  { option: 'NET_9P_VIRTIO', module: '9pnet_virtio' },
  { option: '9P_FS', module: '9p' },
];

const imageDrivers: Device['drivers'] = [
  overlay,
  { option: 'VIRTIO_BLK', module: 'virtio_blk' },
  { option: 'EROFS_FS', module: 'erofs' },
];

/** The host's files. QEMU refuses every write, however the guest mounts them. */
export const hostShare: Device = {
  id: 'host-files',
  name: 'userland',
  needs: userlandNeeds,
  drivers: hostDrivers,
  // QEMU cannot save a machine that has 9p mounted.
  savable: false,
  qemuArguments: (bus) => [
    ...['-fsdev', 'local,id=userland,path=/,readonly=on,security_model=none,multidevs=remap'],
    ...['-device', `${virtioDevice('9p', bus)},fsdev=userland,mount_tag=${userlandTag}`],
  ],
};

/** A read-only disk with an EROFS image. It takes the last free PCI slot, so a suite's own disks keep their names. */
export function userlandDisk({ id, file }: { id: string; file: string }): Device {
  const content = `file.driver=file,file.locking=off,file.filename=${file.replaceAll(',', ',,')}`;
  return {
    id,
    name: 'userland',
    needs: userlandNeeds,
    drivers: imageDrivers,
    savable: true,
    qemuArguments: (bus) => [
      ...['-drive', `if=none,id=userland,format=raw,readonly=on,${content}`],
      '-device',
      `${virtioDevice('blk', bus)},drive=userland,serial=${userlandTag}${bus === 'pci' ? ',addr=0x1e' : ''}`,
    ],
  };
}
