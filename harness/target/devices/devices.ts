import type { Suite } from '../../spec/suite/suite.js';
import type { Device } from './device.js';
import { scratchDisk } from './disk.js';

/** The devices that a suite's `vm` asks for. */
export function devicesOf({ disk }: Suite<unknown>['vm']): Device[] {
  return disk ? [scratchDisk(disk)] : [];
}
