import { parameterProbes } from './attributes.js';
import { sharingProbes, transferProbes } from './devices.js';
import { fileProbes, unloadProbes } from './files.js';
import { faultProbes, reloadProbes, scanProbes, siblingProbes } from './module.js';
import type { ProbeKind } from './probe.js';

/** Every kind of probe that follows the first load, in the order of the report. */
export const probeKinds: ProbeKind[] = [
  reloadProbes,
  transferProbes,
  sharingProbes,
  fileProbes,
  parameterProbes,
  siblingProbes,
  unloadProbes,
  faultProbes,
  scanProbes,
];
