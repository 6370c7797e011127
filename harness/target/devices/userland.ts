import { type Device, qemuValue, type UserlandFiles, virtioDevice } from './device.js';

/** How a target gives its machines the files of a userland. */
export interface UserlandCarrier {
  /** All userlands ask for the same options, so that they share one kernel. */
  needs: Device['needs'];
  device(files: UserlandFiles): Device;
}

/** The 9p tag of the host's files, and the serial number of the disk that holds an image. */
export const userlandTag = 'kernrig-userland';

const userlandNeeds: Device['needs'] = {
  full: true,
  inferred: ['9P_FS', 'EROFS_FS', 'NET_9P_VIRTIO', 'OVERLAY_FS', 'VIRTIO_BLK'],
};

export const overlayDriver = { option: 'OVERLAY_FS', module: 'overlay' };
export const erofsDriver = { option: 'EROFS_FS', module: 'erofs' };

const hostDrivers: Device['drivers'] = [
  overlayDriver,
  { option: 'NET_9P_VIRTIO', module: '9pnet_virtio' },
  { option: '9P_FS', module: '9p' },
];

const imageDrivers: Device['drivers'] = [overlayDriver, { option: 'VIRTIO_BLK', module: 'virtio_blk' }, erofsDriver];

/** The host's files. QEMU refuses every write, however the guest mounts them. */
const hostShare: Device = {
  id: 'host-files',
  name: 'userland',
  needs: userlandNeeds,
  drivers: hostDrivers,
  userland: 'host',
  // QEMU cannot save a machine that has 9p mounted.
  savable: false,
  qemuArguments: (bus) => [
    ...['-fsdev', 'local,id=userland,path=/,readonly=on,security_model=none,multidevs=remap'],
    ...['-device', `${virtioDevice('9p', bus)},fsdev=userland,mount_tag=${userlandTag}`],
  ],
};

/** A read-only disk with an EROFS image. It takes the last free PCI slot, so a suite's own disks keep their names. */
function userlandDisk({ id, file }: { id: string; file: string }): Device {
  const content = `file.driver=file,file.locking=off,file.filename=${qemuValue(file)}`;
  return {
    id,
    name: 'userland',
    needs: userlandNeeds,
    drivers: imageDrivers,
    userland: { id, file },
    savable: true,
    qemuArguments: (bus) => [
      ...['-drive', `if=none,id=userland,format=raw,readonly=on,${content}`],
      '-device',
      `${virtioDevice('blk', bus)},drive=userland,serial=${userlandTag}${bus === 'pci' ? ',addr=0x1e' : ''}`,
    ],
  };
}

export const qemuUserlands: UserlandCarrier = {
  needs: userlandNeeds,
  device: (files) => (files === 'host' ? hostShare : userlandDisk(files)),
};
