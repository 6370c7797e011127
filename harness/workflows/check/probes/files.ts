import { isAttribute } from '../../../run/detectors/misuse.js';
import type { ModuleNode } from '../interfaces/nodes.js';
import { attributeCalls } from './attributes.js';
import type { Probe } from './calls.js';
import { type ProbeCall, pause } from './calls.js';
import { groupProbes, ofType, type ProbeKind } from './probe.js';
import { openTwice, reads, unloadUnder, writes } from './sequences.js';

const fileCalls = (node: ModuleNode): ProbeCall[] =>
  isAttribute(node.path)
    ? attributeCalls(node)
    : [...reads(node), ...openTwice(node), ...(node.writable ? writes(node) : [])];

/** Uses files in /proc, sysfs and debugfs. A write may affect other files, so a writable one gets its own kernel. */
export const fileProbes: ProbeKind = {
  stage: 1,
  bars: true,
  probes(module) {
    const use = (writable: boolean, size: number): Probe[] => {
      const files = ofType(module, 'file').filter((it) => it.writable === writable);
      return groupProbes('use %', module, files, size, (group) => group.flatMap(fileCalls));
    };
    return [...use(true, 1), ...use(false, 8)];
  },
};

/** Unloads the module while its files are open. An open file does not prevent the unload, so one probe holds many. */
export const unloadProbes: ProbeKind = {
  stage: 2,
  probes: (module) =>
    groupProbes('hold % open and unload', module, ofType(module, 'file'), 64, (group) =>
      unloadUnder(group, module).toSpliced(group.length, 0, { ...pause }),
    ),
};
