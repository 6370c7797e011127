import type { Driver } from '../interfaces/interfaces.js';
import { type ProbeCall, ProbeFile } from './calls.js';
import { type ProbedModule, type ProbeKind, probe } from './probe.js';
import { accessMode, plainUse } from './sequences.js';

/** The calls that write a device's name to its driver's `bind` or `unbind`. */
export function binding({ bus, name, devices: [device] }: Driver, verb: 'bind' | 'unbind'): ProbeCall[] {
  const file = new ProbeFile({ path: `/sys/bus/${bus}/drivers/${name}/${verb}` });
  // A signal would cut short a probe() or remove() that waits for its hardware.
  const write = file.write({ data: device });
  return file.with(['wronly'], { ...write, value: { ...(write.value as object), wait: undefined }, long: true });
}

export const boundDrivers = ({ drivers }: ProbedModule): Driver[] =>
  drivers.filter(({ devices }) => devices.length > 0);

/** Unbinds each driver's device while the module's nodes are open, uses them, and binds the device again. */
export const bindProbes: ProbeKind = {
  stage: 1,
  covers: true,
  probes: (module) =>
    module.drivers.map((driver) => {
      const name = `unbind and bind ${driver.name}`;
      if (driver.devices.length === 0)
        return { name, expand: async () => `no device of the guest is bound to this driver on the ${driver.bus} bus` };
      const nodes = module.nodes.filter(({ type }) => type !== 'parameter').slice(0, 32);
      const files = nodes.map((node, index) => new ProbeFile(node, `-${index + 1}`));
      const calls = [
        ...nodes.flatMap((node, index) => files[index]?.open(accessMode(node), 'nonblock') ?? []),
        ...binding(driver, 'unbind'),
        ...files.flatMap((file) => [
          file.read({ count: 4096 }),
          file.write({ data: '1\n' }),
          file.poll('0ms'),
          file.close(),
        ]),
        ...binding(driver, 'bind'),
        ...nodes.flatMap(plainUse).map((call) => ({ ...call, role: call.role && ('harsh' as const) })),
        ...[...binding(driver, 'unbind'), ...binding(driver, 'bind')],
      ];
      return probe(name, module, nodes, calls, { leftovers: true });
    }),
};
