import { callKey, ProbeFile, pause } from './calls.js';
import { ofType, type ProbeKind, probe } from './probe.js';
import { edgesOfDisk, openTwice, reads, unloadUnder, writes } from './sequences.js';

/** Reads and writes each device. */
export const transferProbes: ProbeKind = {
  stage: 0,
  bars: true,
  probes: (module) =>
    ofType(module, 'device').flatMap((node) => [
      probe(`read ${node.path}`, module, [node], reads(node)),
      probe(`write ${node.path}`, module, [node], writes(node), { leftovers: true }),
      ...(node.block ? [probe(`use the edges of ${node.path}`, module, [node], edgesOfDisk(node))] : []),
    ]),
};

/** Shares each device between descriptors, and unloads the module while the device is open. */
export const sharingProbes: ProbeKind = {
  stage: 1,
  probes: (module, barred) =>
    ofType(module, 'device').map((node) => {
      const name = `hold ${node.path} open, open it twice and unload`;
      if (barred.has(callKey(new ProbeFile(node).open()))) return { name, expand: async () => 'the open goes wrong' };
      return probe(name, module, [node], [...openTwice(node, { ...pause }), ...unloadUnder([node], module)]);
    }),
};
