import type { ModuleNode } from '../interfaces/nodes.js';
import { type ProbeCall, ProbeFile } from './calls.js';
import { groupProbes, ofType, type ProbeKind } from './probe.js';
import { accessMode } from './sequences.js';

/** sysfs itself handles bad pointers and most sizes. The offsets matter for binary attributes. */
export function attributeCalls(node: ModuleNode): ProbeCall[] {
  const file = new ProbeFile(node);
  const offsets = [1n, 4095n, 2n ** 31n];
  const values = [
    ...[1, 64, 4096].map((count) => ({ data: 'A', count })),
    ...['0\n', '-1\n', '99999999999999999999\n', '%s%s%n\n'].map((data) => ({ data })),
    { hex: '00' },
  ];
  const written = [
    file.plainWrite(),
    ...values.flatMap((value) => [file.write({ ...value, offset: 0n }), file.readBack(0n)]),
    ...offsets.map((offset) => file.write({ data: '1\n', offset })),
  ];
  const read = [file.plainRead(), ...offsets.map((offset) => file.read({ count: 7, offset }))];
  return [...file.with(['rdonly'], ...read), ...(node.writable ? file.with([accessMode(node)], ...written) : [])];
}

export const parameterProbes: ProbeKind = {
  stage: 1,
  bars: true,
  probes: (module) =>
    groupProbes('use %', module, ofType(module, 'parameter'), 16, (group) => group.flatMap(attributeCalls)),
};
