import { setTimeout } from 'node:timers/promises';
import { readSymbolTable } from '../findings/binutils.js';
import type { RawFrame, Symbols } from '../findings/finding.js';
import { locate } from '../findings/locate.js';
import type { RunningCpu } from '../findings/stuck.js';
import type { CpuSample, Machine } from '../target/target.js';

/** One look may catch a CPU in a timer interrupt, and take it for one that has interrupts off for good. */
const looks = 5;
const pauseMs = 37;

/** An address as the kernel would print it, or bare if it lies in no function that the host knows the place of. */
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

async function framesOf({ counter, link, callers }: CpuSample, symbols: Symbols): Promise<RawFrame[]> {
  const [top, linked] = [await frameAt(counter, true, symbols), await frameAt(link, false, symbols)];
  const rest = await Promise.all(callers.map((address) => frameAt(address, false, symbols)));
  // A function that calls no other makes no frame record, and then only the link register knows its caller.
  const leaf = link !== callers[0] && linked.symbol !== top.symbol;
  return [top, ...(leaf ? [linked] : []), ...rest];
}

function frameLine({ symbol, offset = 0, size = 0, module, address }: RawFrame): string {
  if (symbol === undefined) return ` 0x${address?.toString(16)}`;
  return ` ${symbol}+0x${offset.toString(16)}/0x${size.toString(16)}${module ? ` [${module}]` : ''}`;
}

/** What the CPUs that stay in the kernel are doing, on a machine that has no NMI and is looked into from outside. */
export async function sampledCpus(machine: Machine, symbols: Symbols): Promise<RunningCpu[]> {
  const all: CpuSample[] = [];
  for (let look = 0; look < looks; look++) {
    if (look > 0) await setTimeout(pauseMs);
    all.push(...((await Promise.race([machine.sampleCpus?.(), machine.stopped.then(() => [])])) ?? []));
  }
  const running: RunningCpu[] = [];
  for (const cpu of new Set(all.map((sample) => sample.cpu))) {
    const own = all.filter((sample) => sample.cpu === cpu);
    if (own.length < looks) continue;
    const stacks = await Promise.all(
      own.map(async (sample) => ({ ...sample, frames: await framesOf(sample, symbols) })),
    );
    // Interrupts are on only outside a handler, where the stack is the task's alone.
    const candidates = stacks.some((it) => !it.interruptsOff) ? stacks.filter((it) => !it.interruptsOff) : stacks;
    const inModule = candidates.filter(({ frames }) => frames.some(({ module }) => module));
    const [shown] = [...inModule, ...candidates];
    if (!shown) continue;
    const { frames, interruptsOff } = shown;
    const lines = [`CPU ${cpu}, as QEMU shows it:`, ...frames.map(frameLine)];
    running.push({ name: `CPU ${cpu}`, lines, frames, interruptsOff });
  }
  return running;
}
