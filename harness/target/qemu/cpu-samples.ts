import { setTimeout } from 'node:timers/promises';
import type { Registers } from '../../base/architecture.js';
import type { CpuContext, CpuSample } from '../target.js';
import type { Qmp } from './qmp.js';

const deepest = 64;
const mostTries = 30;

/** An exception's registers are saved just under its frame record, at a distance that differs between releases. */
const wordsUnder = 10;

type RegisterValues = Record<'counter' | 'link' | 'frame' | 'status', bigint>;

/** Reads guest memory. Returns fewer words, or none, where memory cannot be read. */
type ReadWords = (address: bigint, count: number) => Promise<bigint[]>;

const inKernel = (address = 0n): boolean => address >> 63n === 1n;

const interruptsOff = (status: bigint, { interrupts }: Registers): boolean =>
  (status & BigInt(interrupts.mask)) === BigInt(interrupts.off);

/**
 * Finds the end of arm64's `struct pt_regs`: x29, x30, sp, pc and pstate. It is recognised by an sp that points just
 * past the frame record, and a pstate in kernel mode.
 */
function savedRegisters(record: bigint, under: bigint[]): RegisterValues | undefined {
  for (let at = 0; at + 5 <= under.length; at++) {
    const [frame = 0n, link = 0n, stack = 0n, counter = 0n, status = 0n] = under.slice(at);
    const kernelMode = !inKernel(status) && (status & 0x1fn) === 5n;
    if (stack > record && stack <= record + 64n && inKernel(counter) && kernelMode)
      return { frame, link, counter, status };
  }
  return undefined;
}

/** Follows the frame records, each a pointer to the next and then a return address, through any exceptions. */
export async function unwind(first: RegisterValues, names: Registers, read: ReadWords): Promise<CpuContext[]> {
  const contextOf = ({ counter, link, status }: RegisterValues): CpuContext => ({
    counter,
    link,
    callers: [],
    interruptsOff: interruptsOff(status, names),
  });
  const contexts = [contextOf(first)];
  for (let [record, depth] = [first.frame, 0]; inKernel(record) && depth < deepest; depth++) {
    const words = await read(record - BigInt(wordsUnder * 8), wordsUnder + 2);
    const saved = savedRegisters(record, words.slice(0, wordsUnder));
    const [next = 0n, address = 0n] = words.slice(wordsUnder);
    if (saved) contexts.push(contextOf(saved));
    else if (inKernel(address)) contexts.at(-1)?.callers.push(address);
    record = saved?.frame ?? next;
  }
  return contexts;
}

/** Pauses the machine to read where each CPU is in the kernel. A CPU that is idle or in user space is left out. */
async function pauseAndSample(qmp: Qmp, cpus: number, names: Registers): Promise<CpuSample[]> {
  await qmp.execute('stop');
  const samples: CpuSample[] = [];
  for (let cpu = 0; cpu < cpus; cpu++) {
    // QMP has no command that reads a register, so this uses the human monitor.
    const ask = (line: string): Promise<string> =>
      qmp.execute('human-monitor-command', { 'command-line': line, 'cpu-index': cpu });
    const read: ReadWords = async (address, count) =>
      (await ask(`x /${count}gx 0x${address.toString(16)}`)).match(/0x[0-9a-f]{16}/g)?.map(BigInt) ?? [];
    const shown = await ask('info registers');
    const value = (name?: string): bigint =>
      BigInt(`0x${(name && new RegExp(`\\b${name}=([0-9a-f]+)`).exec(shown)?.[1]) ?? 0}`);
    const registers = {
      counter: value(names.counter),
      link: value(names.link),
      frame: value(names.frame),
      status: value(names.status),
    };
    const idle = value(names.halted) === 1n && !interruptsOff(registers.status, names);
    if (idle || !inKernel(registers.counter)) continue;
    const state = names.timer ? await ask(names.timer.command) : '';
    const [timer, served] = [names.timer?.setting.exec(state)?.[1], names.timer?.served.test(state)];
    samples.push({ cpu, contexts: await unwind(registers, names, read), timer, served });
  }
  await qmp.execute('cont');
  return samples;
}

/**
 * Samples each busy CPU. On a busy host QEMU may deliver a timer interrupt together with the pause, which spoils the
 * sample, so it is repeated.
 */
export async function sampleCpus(qmp: Qmp, cpus: number, names: Registers): Promise<CpuSample[]> {
  const { vector } = names;
  const atVector = ({ contexts: [context] }: CpuSample): boolean =>
    !!vector && !!context?.interruptsOff && (context.counter & BigInt(vector.mask)) === BigInt(vector.offset);
  for (let tries = 1; ; tries++) {
    const samples = await pauseAndSample(qmp, cpus, names);
    if (tries === mostTries || !samples.some(atVector)) return samples;
    await setTimeout(tries);
  }
}
