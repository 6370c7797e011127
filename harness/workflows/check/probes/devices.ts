import { callKey, ProbeFile, pause } from './calls.js';
import { ofType, type ProbeKind, probe } from './probe.js';
import { openTwice, reads, threads, unloadUnder, writes } from './sequences.js';

/** Reads and writes each device. */
export const transferProbes: ProbeKind = {
  stage: 0,
  bars: true,
  probes: (module) =>
    ofType(module, 'device').flatMap((node) => [
      probe(`read ${node.path}`, module, [node], reads(node)),
      probe(`write ${node.path}`, module, [node], writes(node), { leftovers: true }),
    ]),
};

/** Shares each device between descriptors and between threads, and unloads the module while the device is open. */
export const sharingProbes: ProbeKind = {
  stage: 1,
  probes: (module, barred) =>
    ofType(module, 'device').flatMap((node) => {
      if (barred.has(callKey(new ProbeFile(node).open()))) return [];
      const held = [...openTwice(node, { ...pause }), ...unloadUnder([node], module)];
      return [
        probe(`hold ${node.path} open, open it twice and unload`, module, [node], held),
        probe(`use ${node.path} from two threads`, module, [node], threads(node, barred)),
      ];
    }),
};
