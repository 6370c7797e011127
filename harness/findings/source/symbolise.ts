import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { isAbsolute, join, normalize, relative } from 'node:path';
import { displayPath } from '../../base/display-path.js';
import { groupBy } from '../../base/group-by.js';
import type { Finding, Frame } from '../../results/finding.js';
import { isHelper, plainName, unloadedCode } from '../frames.js';
import type { ModuleSymbols, RawFrame, Report, Symbols } from '../report.js';
import { resolveAddresses, type SourcePlace } from './binutils.js';
import { isKernelHeader, likelyCall } from './call-sites.js';
import { type Instruction, locate } from './locate.js';
import { unlessToolFails } from './unplaced.js';

/** A source file, relative to the folder of the module that owns it, or else to the kernel tree. */
interface SourceFile {
  file: string;
  owner?: ModuleSymbols;
}

interface PlacedFrame extends Frame, Pick<RawFrame, 'whole'> {
  owner?: ModuleSymbols;
}

/** Kernel files that hold detectors, or helpers that are inlined into the code at fault. */
const helperFile =
  /^(?:include\/|arch\/\w+\/include\/|mm\/(?:kasan|kfence)\/|kernel\/(?:locking|kcsan)\/|mm\/(?:slub|slab_common|kmemleak|usercopy)\.c|lib\/(?:debugobjects|list_debug|refcount|ubsan|dump_stack|bug)\.c|kernel\/panic\.c)/;

/** The functions at the top of a stack that only print the report. */
const printsReports = /^_*(?:dump_stack\w*|print_\w+|kasan_report\w*|ubsan_epilogue)$/;

async function resolveAll(
  targets: (Instruction | undefined)[],
  failures: string[],
): Promise<Map<Instruction, SourcePlace[]>> {
  const located = targets.filter((target) => target !== undefined);
  const groups = groupBy(located, ({ section, file }) => `${section}:${file}`);
  const places = new Map<Instruction, SourcePlace[]>();
  await Promise.all(
    [...groups.values()].map(async (group) => {
      const { file, section } = group[0] as Instruction;
      const addresses = group.map(({ address }) => address);
      const answers = await unlessToolFails(resolveAddresses(file, addresses, section), failures);
      for (const [index, target] of group.entries()) places.set(target, answers?.[index] ?? []);
    }),
  );
  return places;
}

function within(folder: string, path: string): string | undefined {
  const inner = relative(folder, path);
  return inner === '..' || inner.startsWith('../') ? undefined : inner;
}

const hasFolder = (module: ModuleSymbols): boolean => !module.readKernelSource;

const isUsers = ({ owner }: PlacedFrame): boolean => owner !== undefined && hasFolder(owner);

/** Finds the owner of a path from a log or from debug information. A relative path may be in one of `modules`. */
function classify(path: string, modules: ModuleSymbols[], symbols: Symbols): SourceFile {
  if (!isAbsolute(path)) {
    const file = normalize(path);
    const owner = modules
      .filter(hasFolder)
      .find((it) => [it.sourceDir, it.buildDir].some((dir) => existsSync(join(dir, file))));
    return { file, ...(owner && { owner }) };
  }
  for (const owner of [...modules, ...symbols.modules].filter(hasFolder)) {
    const file = within(owner.buildDir, path);
    if (file) return { file, owner };
  }
  const inKernel = symbols.kernelDirs.flatMap((dir) => within(dir, path) ?? []);
  return { file: inKernel.sort((a, b) => a.length - b.length)[0] ?? normalize(path) };
}

/** The code of one of the kernel's own modules is whatever was compiled into it, apart from the common headers. */
function classifyIn(module: ModuleSymbols | undefined, path: string, symbols: Symbols): SourceFile {
  const found = classify(path, module ? [module] : [], symbols);
  return module && !hasFolder(module) && !isKernelHeader(found.file) ? { ...found, owner: module } : found;
}

async function placeFrames(frames: readonly RawFrame[], symbols: Symbols, failures: string[]): Promise<PlacedFrame[]> {
  const targets = await Promise.all(
    frames.map((frame, index) => unlessToolFails(locate(frame, frames[index - 1], symbols), failures)),
  );
  const places = await resolveAll(targets, failures);
  const stack: PlacedFrame[] = [];
  for (const [index, frame] of frames.entries()) {
    const target = targets[index];
    const module = frame.module ?? target?.module?.name;
    const inlined = (target && places.get(target)) ?? [];
    for (const place of inlined.length > 0 ? inlined.slice(frame.whole ? -1 : 0) : [{}]) {
      const name = place.function ?? frame.symbol;
      const source = place.file && classifyIn(target?.module, place.file, symbols);
      stack.push({
        function: name ? plainName(name) : `0x${frame.address?.toString(16)}`,
        ...(module && { module }),
        ...(source && { ...source, line: place.line }),
        ...(frame.whole && { whole: true }),
      });
    }
  }
  return stack;
}

async function placeLocation(report: Report, symbols: Symbols): Promise<PlacedFrame | undefined> {
  const { calls, frames } = report;
  const location = report.location ?? (calls && (await likelyCall(symbols.modules, calls))?.location);
  if (!location) return undefined;
  const name = location.module ?? frames.find((frame) => frame.module)?.module;
  const modules = symbols.modules.filter((module) => name === undefined || module.name === name);
  return { function: '', line: location.line, ...classify(location.file, modules, symbols) };
}

async function readSource({ file = '', owner }: PlacedFrame, symbols: Symbols): Promise<string[]> {
  // A `#line` in the code under test may name any file of the host.
  if (file.split('/').includes('..')) return [];
  // A later build may have changed the build copy, so only generated files are read from there.
  const reading =
    owner && hasFolder(owner)
      ? readFile(join(owner.sourceDir, file), 'utf8').catch(() => readFile(join(owner.buildDir, file), 'utf8'))
      : symbols.readKernelSource(file);
  return (await reading.catch(() => undefined))?.split('\n') ?? [];
}

async function quote(frame: PlacedFrame, symbols: Symbols): Promise<Pick<Finding, 'file' | 'line' | 'source'>> {
  const lines = await readSource(frame, symbols);
  let line = frame.line ?? 0;
  // A function's first instruction maps to its opening brace. The line with its name is more useful.
  if (frame.whole || lines[line - 1]?.trimEnd() === '{') {
    line = lines.slice(0, line).findLastIndex((text) => text.includes(`${frame.function}(`)) + 1 || line;
  }
  const source = lines[line - 1]?.trim();
  return { file: frame.file, line, ...(source && { source }) };
}

/** Places a report on a line of the code under test, as far as the symbols allow. */
export async function symbolise(report: Report, symbols: Symbols): Promise<Finding> {
  const failures = report.unplaced ? [report.unplaced] : [];
  const [frames, named] = await Promise.all([
    placeFrames(report.frames, symbols, failures),
    unlessToolFails(placeLocation(report, symbols), failures),
  ]);
  const top = frames.findIndex((frame) => !printsReports.test(frame.function));
  const stack = frames.slice(Math.max(top, 0));
  const candidates = [...(named ? [named] : []), ...stack].filter(({ file }) => file !== undefined);
  const inModule = candidates.find(({ owner }) => owner);
  // If a tool failed, the module's frames may be unresolved, and blaming a kernel line would mislead.
  const unplaced = inModule ? undefined : failures.sort()[0];
  const inKernel = candidates.find((frame) => !isHelper(frame.function) && !helperFile.test(frame.file ?? ''));
  const found = inModule ?? (unplaced ? undefined : inKernel) ?? named;
  const arming = await placeFrames(report.armedAt ? [report.armedAt] : [], symbols, failures);
  const freeing = await placeFrames(candidates.some(isUsers) ? [] : (report.freedBy ?? []), symbols, failures);
  const place = arming.find(({ owner }) => owner) ?? freeing.find(isUsers) ?? found;
  // The log cannot name a function of an unloaded module, so the title gets the name here.
  const isRecorded = report.kind === 'leak' || report.title.startsWith('slab corruption');
  const name = found?.owner ? `${found.function}${isRecorded ? '' : ', after unload'}` : unloadedCode;
  return {
    kind: report.kind,
    title: report.title.replace(unloadedCode, name),
    report: report.text,
    ...(place && (await quote(place, symbols))),
    ...(place?.owner && hasFolder(place.owner) && { path: displayPath(join(place.owner.sourceDir, place.file ?? '')) }),
    ...(unplaced && { unplaced }),
    stack: stack.map(({ owner: _, whole: __, ...frame }) => frame),
  };
}
