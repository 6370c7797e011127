import { isAttribute, type ModuleNode } from '../nodes.js';
import { attributeCalls } from './attributes.js';
import { type ProbeCall, pause } from './calls.js';
import { describeGroup, inGroups, ofType, type ProbeKind, probe, withoutBarred } from './probe.js';
import { openTwice, reads, threads, unloadUnder, writes } from './sequences.js';

const fileCalls = (node: ModuleNode): ProbeCall[] =>
  isAttribute(node.path)
    ? [...attributeCalls(node), ...(node.writable ? threads(node) : [])]
    : [...reads(node), ...openTwice(node), ...threads(node), ...(node.writable ? writes(node) : [])];

/** Uses the files in /proc, sysfs and debugfs. A write may affect other files, so a writable file gets its own kernel. */
export const fileProbes: ProbeKind = {
  stage: 1,
  bars: true,
  probes(module) {
    const files = ofType(module, 'file');
    const [writable, readOnly] = [files.filter((it) => it.writable), files.filter((it) => !it.writable)];
    return [...inGroups(writable, 1), ...inGroups(readOnly, 8)].map((some) =>
      probe(`use ${describeGroup(some)}`, module, [], some.flatMap(fileCalls)),
    );
  },
};

/** Unloads the module while its files are open. Unlike a device, a file does not pin it, so one kernel serves many. */
export const unloadProbes: ProbeKind = {
  stage: 2,
  probes: (module, barred) =>
    inGroups(ofType(module, 'file'), 64).map((some) => {
      const calls = unloadUnder(some, module).toSpliced(some.length, 0, { ...pause });
      return withoutBarred(barred, probe(`hold ${describeGroup(some)} open and unload`, module, [], calls));
    }),
};
