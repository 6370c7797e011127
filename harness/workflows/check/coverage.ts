import { join } from 'node:path';
import { displayPath } from '../../base/display-path.js';
import { groupBy } from '../../base/group-by.js';
import type { ModuleSymbols } from '../../findings/report.js';
import { findCalls, readSymbolTable } from '../../findings/source/binutils.js';
import { sourceOf } from '../../findings/source/call-sites.js';
import type { CoverageSummary } from '../../results/results.js';
import { type CoverageCounts, countsOf, lcovName, renderLcov, summariseFiles } from '../../results/store/lcov.js';
import type { OwnFiles } from '../../results/store/own-files.js';
import { type CodeMap, ownLines, type SourceLine } from '../../run/probe/code-map.js';
import type { ProbeEvent } from '../../run/probe/commands.js';

type ModuleSummary = NonNullable<CoverageSummary['modules']>[number];

/** Why no probe calls a handler, by the member of the structure that holds it. */
const reasons: [member: RegExp, reason: string][] = [
  [/suspend|resume|freeze|thaw|poweroff|restore|shutdown|runtime_idle/, 'no probe suspends or shuts down the machine'],
  [/^(probe|remove|disconnect|attach|detach)$/, 'no device was bound to the driver'],
  [/^compat_/, 'only a 32-bit program calls it'],
  [/^(fasync|flock|lock|fsync|splice_\w+|fallocate|show_fdinfo|uring_cmd)$/, 'no probe makes that system call'],
  [/^irq$/, 'no interrupt arrived'],
];

/** Returns undefined unless the source hands the function to the kernel. Otherwise it may know why that never ran. */
function asHandler(name: string, source: string): { reason?: string } | undefined {
  if (!new RegExp(`[=,(]\\s*&?${name}\\s*[,;)}]`).test(source) && !/_(show|store)$/.test(name)) return undefined;
  const isForInterrupt = new RegExp(`request_\\w*irq\\([^;]*\\b${name}\\b`).test(source);
  const member = isForInterrupt ? 'irq' : (new RegExp(`\\.(\\w+)\\s*=\\s*&?${name}\\b`).exec(source)?.[1] ?? name);
  return { reason: reasons.find(([pattern]) => pattern.test(member))?.[1] };
}

/** The basic blocks of one module that ran, in its build for coverage. */
export class ModuleCoverage {
  /** Whether the search had to avoid some calls. */
  hasBarredCalls = false;
  #module?: ModuleSymbols;
  /** Each is a section and the offset that the block's hook returns to. */
  readonly #blocks = new Set<string>();

  constructor(private readonly name: string) {}

  add(events: readonly ProbeEvent[], map: CodeMap): void {
    for (const { type, site } of events) {
      const place = type === 'edge' ? map.placeOf(map.nameOf(site) ?? '') : undefined;
      if (place?.module.name !== this.name) continue;
      this.#module = place.module;
      this.#blocks.add(`${place.section} ${place.offset}`);
    }
  }

  /** A line counts if it calls anything, which in this build includes every branch and access. */
  async #lines(module: ModuleSymbols): Promise<(SourceLine & { ran: boolean })[]> {
    const starts = [...(await readSymbolTable(module.file)).functions.values()].flat();
    const all: (SourceLine & { ran: boolean })[] = [];
    for (const [section, calls] of groupBy(await findCalls(module.file, /./, { own: true }), (it) => it.section)) {
      const entries = new Set(starts.filter((it) => it.section === section).map(({ value }) => Number(value)));
      const sites = calls.map(({ callee, returnsTo }) => ({ callee, offset: Number(returnsTo) }));
      sites.sort((a, b) => a.offset - b.offset);
      const lines = await ownLines(
        module,
        section,
        sites.map(({ offset }) => offset - 1),
      );
      // A call belongs to the block whose hook precedes it. Calls before a function's first hook are its prologue.
      const pending = [...entries].sort((a, b) => b - a);
      let ran: boolean | undefined;
      for (const [index, { callee, offset }] of sites.entries()) {
        for (; (pending.at(-1) ?? offset) < offset; pending.pop()) ran = undefined;
        if (callee === '__sanitizer_cov_trace_pc') ran = this.#blocks.has(`${section} ${offset}`);
        for (const line of lines[index] ?? []) if (ran !== undefined) all.push({ ...line, ran });
      }
    }
    return all.filter((line) => !line.file.endsWith('.mod.c') && !line.function.startsWith('_sub_'));
  }

  /** Adds the module's lines to `counts`, and its files' text to `sources`. Undefined if it was never instrumented. */
  async summarise(counts: CoverageCounts, sources: Map<string, string>): Promise<ModuleSummary | undefined> {
    const module = this.#module;
    if (!module) return undefined;
    const all = await this.#lines(module);
    const texts: string[] = [];
    for (const [file, own] of groupBy(all, (it) => it.file)) {
      const path = join(module.sourceDir, file);
      const { lines, functions } = countsOf(counts, path);
      for (const { line, ran, function: name } of own) {
        lines.set(line, Math.max(lines.get(line) ?? 0, Number(ran)));
        const { line: first = line, count = 0 } = functions.get(name) ?? {};
        functions.set(name, { line: Math.min(first, line), count: Math.max(count, Number(ran)) });
      }
      texts.push(await sourceOf(module, file));
      sources.set(displayPath(path), texts.at(-1) as string);
    }
    const share = (groups: Map<string, typeof all>): { all: number; ran: number } => ({
      all: groups.size,
      ran: [...groups.values()].filter((lines) => lines.some(({ ran }) => ran)).length,
    });
    const functions = groupBy(all, (it) => `${it.file} ${it.function}`);
    const source = texts.join('\n');
    const uncalled = [...functions.values()].flatMap((lines) => {
      const [{ function: name, file }] = lines as [SourceLine & { ran: boolean }];
      const handler = !lines.some(({ ran }) => ran) && asHandler(name, source);
      if (handler && this.hasBarredCalls) handler.reason ??= 'it may need a call that was left out after a defect';
      return handler ? { function: name, file, line: Math.min(...lines.map(({ line }) => line)), ...handler } : [];
    });
    return {
      name: this.name,
      functions: share(functions),
      lines: share(groupBy(all, (it) => `${it.file}:${it.line}`)),
      uncalled,
    };
  }
}

/** Writes the lcov file of some modules. Returns undefined if none of them was instrumented. */
export async function summariseCoverage(all: ModuleCoverage[], into: OwnFiles): Promise<CoverageSummary | undefined> {
  const [counts, sources]: [CoverageCounts, Map<string, string>] = [new Map(), new Map()];
  const modules: ModuleSummary[] = [];
  for (const coverage of all) modules.push(...[(await coverage.summarise(counts, sources)) ?? []].flat());
  if (modules.length === 0) return undefined;
  const withCount = (lines: Map<number, number>, wanted: number): number[] =>
    [...lines].flatMap(([line, count]) => (count === wanted ? line : [])).sort((a, b) => a - b);
  return {
    ...{ lcov: into.write(lcovName, renderLcov(counts)), files: summariseFiles(counts), uncounted: 0, modules },
    sources: [...counts].map(([path, { lines }]) => {
      const file = displayPath(path);
      return { file, text: sources.get(file) ?? '', ran: withCount(lines, 1), missed: withCount(lines, 0) };
    }),
  };
}
