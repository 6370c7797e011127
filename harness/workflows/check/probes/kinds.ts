import { parameterProbes } from './attributes.js';
import { sharingProbes, transferProbes } from './devices.js';
import { bindProbes } from './drivers.js';
import { fileSystemProbes, mountProbes } from './file-systems.js';
import { fileProbes, unloadProbes } from './files.js';
import { mappingProbes } from './mappings.js';
import { faultProbes, reloadProbes, scanProbes, siblingProbes } from './module.js';
import { linkProbes, netlinkProbes, portProbes } from './network.js';
import type { ProbeKind } from './probe.js';
import { programProbes, searchProbes } from './programs.js';
import { raceProbes } from './races.js';
import { watchdogProbes } from './watchdogs.js';

/** Every kind of probe that follows the first load, in the order of the report. */
export const probeKinds: ProbeKind[] = [
  reloadProbes,
  transferProbes,
  sharingProbes,
  fileProbes,
  parameterProbes,
  siblingProbes,
  mappingProbes,
  watchdogProbes,
  bindProbes,
  mountProbes,
  linkProbes,
  netlinkProbes,
  portProbes,
  unloadProbes,
  faultProbes,
  scanProbes,
  searchProbes,
  fileSystemProbes,
  programProbes,
  raceProbes,
];
