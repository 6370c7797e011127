import type { Registers } from '../../spec/architecture.js';
import type { CpuSample } from '../target.js';
import type { Qmp } from './qmp.js';

const deepest = 64;

const inKernel = (address: bigint): boolean => address >> 63n === 1n;

/** QMP has no command that reads a register, so the monitor for people is asked. */
const ask = (qmp: Qmp, cpu: number, line: string): Promise<string> =>
  qmp.execute('human-monitor-command', { 'command-line': line, 'cpu-index': cpu });

/** Follows the frame records, each a pointer to the next and then a return address. */
async function returnAddresses(qmp: Qmp, cpu: number, first: bigint): Promise<bigint[]> {
  const addresses: bigint[] = [];
  for (let record = first; inKernel(record) && addresses.length < deepest; ) {
    const words = await ask(qmp, cpu, `x /2gx 0x${record.toString(16)}`);
    const [next, address] = words.match(/0x[0-9a-f]{16}/g)?.map(BigInt) ?? [];
    if (next === undefined || address === undefined) break;
    if (inKernel(address)) addresses.push(address);
    record = next;
  }
  return addresses;
}

/** Pauses the machine to read where each CPU is in the kernel. One that is in user space is left out. */
export async function sampleCpus(qmp: Qmp, cpus: number, names: Registers): Promise<CpuSample[]> {
  await qmp.execute('stop');
  const samples: CpuSample[] = [];
  for (let cpu = 0; cpu < cpus; cpu++) {
    const registers = await ask(qmp, cpu, 'info registers');
    const read = (name: string): bigint =>
      BigInt(`0x${new RegExp(`\\b${name}=([0-9a-f]+)`).exec(registers)?.[1] ?? 0}`);
    if (!inKernel(read(names.counter))) continue;
    samples.push({
      cpu,
      counter: read(names.counter),
      link: read(names.link),
      callers: await returnAddresses(qmp, cpu, read(names.frame)),
      interruptsOff: (read(names.status) & BigInt(names.interruptsOff)) !== 0n,
    });
  }
  await qmp.execute('cont');
  return samples;
}
