import type { ModuleSymbols, RawFrame, Symbols } from '../report.js';
import { findCalls, readSymbolTable } from './binutils.js';

/** An instruction in an ELF file. */
export interface Instruction {
  file: string;
  /** Set only for a module, whose addresses are offsets into a section. */
  section?: string;
  address: bigint;
  module?: ModuleSymbols;
}

const pageMask = 0xfffn;

/** Finds a frame's instruction. `callee` is the frame that it called. Returns undefined rather than guess. */
export async function locate(
  frame: RawFrame,
  callee: RawFrame | undefined,
  symbols: Symbols,
): Promise<Instruction | undefined> {
  const target =
    frame.address === undefined
      ? await locateSymbol(frame, symbols)
      : await locateAddress(frame.address, frame.exact ? undefined : callee?.symbol, symbols);
  // A return address points after the call, at an instruction that may belong to the next line.
  return target && !frame.exact && frame.offset !== 0 ? { ...target, address: target.address - 1n } : target;
}

async function locateSymbol(frame: RawFrame, symbols: Symbols): Promise<Instruction | undefined> {
  const module = symbols.modules.find(({ name }) => name === frame.module);
  const file = frame.module ? module?.file : symbols.vmlinux;
  if (!file) return undefined;
  const named = (await readSymbolTable(file)).functions.get(frame.symbol ?? '') ?? [];
  // The size that the kernel prints is the distance to the next symbol, so it includes padding.
  const fitting = named.filter(({ size }) => size <= (frame.size ?? size) && size >= (frame.offset ?? 0));
  const [symbol, rival] = named.length === 1 ? named : fitting.sort((a, b) => b.size - a.size);
  if (!symbol || rival?.size === symbol.size) return undefined;
  return {
    file,
    address: symbol.value + BigInt(frame.offset ?? 0),
    ...(module && { module, section: symbol.section }),
  };
}

/**
 * The kernel prints a bare address for unloaded code. Several modules may have been loaded there in turn, and a module
 * whose init failed has no recorded address. The right module has a call to `callee` at exactly that spot.
 */
async function locateAddress(
  address: bigint,
  callee: string | undefined,
  symbols: Symbols,
): Promise<Instruction | undefined> {
  const recorded = (await Promise.all(symbols.modules.map((module) => inRecordedSections(address, module)))).flat();
  const calls = callee ? (await Promise.all(symbols.modules.map((module) => callsOf(callee, module)))).flat() : [];
  const confirmed = recorded.filter((target) => calls.some((call) => isSame(call, target)));
  // These two sections are page-aligned, so the low bits of an address are the same in every load.
  const aligned = calls.filter(
    (call) =>
      ['.text', '.init.text'].includes(call.section ?? '') && (call.address & pageMask) === (address & pageMask),
  );
  const [target, rival] = [confirmed, aligned, recorded].find((targets) => targets.length > 0) ?? [];
  if (target) return rival ? undefined : target;
  if (!symbols.vmlinux) return undefined;
  const { sections } = await readSymbolTable(symbols.vmlinux);
  const inKernel = [...sections.values()].some((each) => address >= each.address && address < each.address + each.size);
  return inKernel ? { file: symbols.vmlinux, address } : undefined;
}

function isSame(a: Instruction, b: Instruction): boolean {
  return a.file === b.file && a.section === b.section && a.address === b.address;
}

async function inRecordedSections(address: bigint, module: ModuleSymbols): Promise<Instruction[]> {
  const targets: Instruction[] = [];
  for (const [section, { size }] of (await readSymbolTable(module.file)).sections) {
    for (const start of new Set(module.loads.map((load) => load[section]))) {
      if (start === undefined || address < start || address >= start + size) continue;
      targets.push({ file: module.file, section, address: address - start, module });
    }
  }
  return targets;
}

async function callsOf(callee: string, module: ModuleSymbols): Promise<Instruction[]> {
  const calls = await findCalls(module.file, callee);
  return calls.map(({ section, returnsTo }) => ({ file: module.file, section, address: returnsTo, module }));
}
