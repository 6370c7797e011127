import { setTimeout } from 'node:timers/promises';
import type { RawFrame, Symbols } from '../../findings/report.js';
import { readSymbolTable } from '../../findings/source/binutils.js';
import { locate } from '../../findings/source/locate.js';
import type { BusyCpu, RunningCpu } from '../../findings/stuck.js';
import { hostSlowdown } from '../../host/load.js';
import type { CpuContext, CpuSample, Machine } from '../../target/target.js';

/** A single sample may catch a CPU as it enters an interrupt, and make it look as if its interrupts stayed off. */
const looks = 7;
const pauseMs = 23;

/** Turns an address into a frame with a function and an offset, if the host knows which function contains it. */
async function frameAt(address: bigint, exact: boolean, symbols: Symbols): Promise<RawFrame> {
  // A return address may lie just past the end of a function.
  const back = exact ? 0n : 1n;
  const target = await locate({ address: address - back, exact: true }, undefined, symbols);
  if (!target) return { address };
  const found = [...(await readSymbolTable(target.file)).functions.values()]
    .flat()
    .find(
      ({ section, value, size }) =>
        section === (target.section ?? section) && target.address >= value && target.address < value + BigInt(size),
    );
  if (!found) return { address };
  const offset = Number(target.address + back - found.value);
  return { symbol: found.name, offset, size: found.size, module: target.module?.name, exact };
}

async function framesOf({ counter, link, callers }: CpuContext, symbols: Symbols): Promise<RawFrame[]> {
  const [top, linked] = [await frameAt(counter, true, symbols), await frameAt(link, false, symbols)];
  const rest = await Promise.all(callers.map((address) => frameAt(address, false, symbols)));
  // A function that calls no other makes no frame record, and then only the link register knows its caller.
  const leaf = link !== 0n && link !== callers[0] && linked.symbol !== top.symbol;
  return [top, ...(leaf ? [linked] : []), ...rest];
}

function frameLine({ symbol, offset = 0, size = 0, module, address }: RawFrame): string {
  if (symbol === undefined) return ` 0x${address?.toString(16)}`;
  return ` ${symbol}+0x${offset.toString(16)}/0x${size.toString(16)}${module ? ` [${module}]` : ''}`;
}

type Stack = Pick<RunningCpu, 'frames' | 'interruptsOff'>;

const inModule = ({ frames }: Stack): boolean => frames.some(({ module }) => module);

/** A CPU's stack, without an interrupt that it happened to be serving. */
async function stackOf({ contexts }: CpuSample, symbols: Symbols): Promise<Stack> {
  const stacks = await Promise.all(
    contexts.map(async (it) => ({ frames: await framesOf(it, symbols), interruptsOff: it.interruptsOff })),
  );
  return stacks.find(inModule) ?? (stacks.at(-1) as Stack);
}

/** A busy CPU, with the samples that showed it. */
export interface WatchedCpu extends BusyCpu {
  samples: CpuSample[];
}

/** Samples a machine's CPUs from outside, and returns those that stay in the kernel. One sample may miss a CPU. */
export async function watchCpus(machine: Machine): Promise<WatchedCpu[]> {
  const all: CpuSample[] = [];
  for (let look = 0; look < looks; look++) {
    if (look > 0) await setTimeout(pauseMs * hostSlowdown());
    all.push(...((await Promise.race([machine.can.sampleCpus?.(), machine.stopped.then(() => [])])) ?? []));
  }
  return [...new Set(all.map(({ cpu }) => cpu))].flatMap((cpu) => {
    const samples = all.filter((sample) => sample.cpu === cpu);
    const dead =
      samples.length === looks &&
      samples.every(
        ({ contexts, timer, served }) => contexts[0]?.interruptsOff && !served && timer === samples[0]?.timer,
      );
    return samples.length >= looks - 1 ? [{ cpu, dead, samples }] : [];
  });
}

/** What the watched CPUs are doing, as far as their registers tell. */
export async function sampledCpus(watched: WatchedCpu[], symbols: Symbols): Promise<RunningCpu[]> {
  const running: RunningCpu[] = [];
  for (const { cpu, samples } of watched) {
    const stacks = await Promise.all(samples.map((sample) => stackOf(sample, symbols)));
    const alive = stacks.filter((it) => !it.interruptsOff);
    const shown = alive.find(inModule) ?? stacks.find(inModule) ?? alive[0] ?? stacks[0];
    // Without any symbol, an idle CPU looks just like a dead one.
    if (!shown?.frames.some(({ symbol }) => symbol)) continue;
    const lines = [`CPU ${cpu}, as QEMU shows it:`, ...shown.frames.map(frameLine)];
    running.push({ cpu, name: `CPU ${cpu}`, lines, frames: shown.frames, interruptsOff: alive.length === 0 });
  }
  return running;
}
