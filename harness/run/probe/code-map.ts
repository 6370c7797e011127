import { isAbsolute, normalize, relative } from 'node:path';
import { groupBy } from '../../base/group-by.js';
import type { ModuleSymbols } from '../../findings/report.js';
import { readSymbolTable, resolveAddresses } from '../../findings/source/binutils.js';

/** A function or a variable of a module. Its name is unique among the modules of a test. */
interface NamedRange {
  name: string;
  module: ModuleSymbols;
  section: string;
  offset: number;
  size: number;
}

type LoadedRange = NamedRange & { start: number };

/** A binary search in ranges that are sorted by their starts. */
function rangeAt(ranges: LoadedRange[], address: number): LoadedRange | undefined {
  let [from, to] = [0, ranges.length];
  while (from < to) {
    const middle = (from + to) >> 1;
    if ((ranges[middle] as LoadedRange).start <= address) from = middle + 1;
    else to = middle;
  }
  const range = ranges[from - 1];
  return range && address - range.start < range.size ? range : undefined;
}

/** A line of a module's own source. */
export interface SourceLine {
  /** Relative to the module's folder. */
  file: string;
  line: number;
  function: string;
}

const low = (address: bigint): number => Number(BigInt.asUintN(32, address));

/** The lines of the module's own files for each offset of a section, innermost first. */
export async function ownLines(module: ModuleSymbols, section: string, offsets: number[]): Promise<SourceLine[][]> {
  const answers: SourceLine[][] = [];
  // The addresses go on a command line.
  for (let start = 0; start < offsets.length; start += 20_000) {
    const addresses = offsets.slice(start, start + 20_000).map(BigInt);
    for (const inlined of await resolveAddresses(module.file, addresses, section))
      answers.push(
        inlined.flatMap(({ file: path = '..', line = 0, function: name = '' }) => {
          const file = isAbsolute(path) ? relative(module.buildDir, path) : normalize(path);
          return file.startsWith('..') ? [] : { file, line, function: name };
        }),
      );
  }
  return answers;
}

/**
 * Translates between addresses in the modules' latest loads and names such as `put+0x4c`, which are the same in every
 * load.
 */
export class CodeMap {
  readonly #byName = new Map<string, NamedRange>();
  #index?: { loads: number; lists: LoadedRange[][] };

  private constructor(private readonly modules: readonly ModuleSymbols[]) {}

  static async of(modules: readonly ModuleSymbols[]): Promise<CodeMap> {
    const map = new CodeMap(modules);
    for (const module of modules) {
      const { functions, variables } = await readSymbolTable(module.file);
      for (const { name, section, value, size } of [...[...functions.values()].flat(), ...variables]) {
        let unique = name;
        for (let count = 2; map.#byName.has(unique); count++) unique = `${name}~${count}`;
        if (size > 0) map.#byName.set(unique, { name: unique, module, section, offset: Number(value), size });
      }
    }
    return map;
  }

  #startOf({ module, section, offset }: NamedRange): number | undefined {
    const base = module.loads.findLast((load) => section in load)?.[section];
    return base === undefined ? undefined : low(base) + offset;
  }

  /** The loaded ranges by their addresses. The memory of an init section is freed and may hold a later module, so those come second. */
  #indexes(): LoadedRange[][] {
    const loads = this.modules.reduce((sum, module) => sum + module.loads.length, 0);
    if (loads === this.#index?.loads) return this.#index.lists;
    const lists = [false, true].map((inInit) => {
      const byStart = new Map<number, LoadedRange>();
      for (const range of this.#byName.values()) {
        const start = this.#startOf(range);
        if (start !== undefined && !byStart.has(start) && range.section.startsWith('.init') === inInit)
          byStart.set(start, { ...range, start });
      }
      return [...byStart.values()].sort((a, b) => a.start - b.start);
    });
    this.#index = { loads, lists };
    return lists;
  }

  /** Names the function or variable at the low half of an address. */
  nameOf(address: number): string | undefined {
    for (const list of this.#indexes()) {
      const range = rangeAt(list, address);
      if (range) return `${range.name}+0x${(address - range.start).toString(16)}`;
    }
    return undefined;
  }

  /** The place in a module's file that a name stands for. */
  placeOf(site: string): NamedRange | undefined {
    const [name = '', offset = ''] = site.split('+');
    const range = this.#byName.get(name);
    return range && Number(offset) < range.size ? { ...range, offset: range.offset + Number(offset) } : undefined;
  }

  addressOf(site: string): number | undefined {
    const place = this.placeOf(site);
    return place && this.#startOf(place);
  }

  /** The innermost line of a module's own source for each site. A site is an address that a hook returns to. */
  async linesOf(sites: Iterable<string>): Promise<Map<string, SourceLine & { module: ModuleSymbols }>> {
    const places = [...new Set(sites)].flatMap((site) => {
      const place = this.placeOf(site);
      return place ? { ...place, site } : [];
    });
    const lines = new Map<string, SourceLine & { module: ModuleSymbols }>();
    for (const group of groupBy(places, ({ module, section }) => `${module.name} ${section}`).values()) {
      const [{ module, section }] = group as [(typeof group)[number]];
      const answers = await ownLines(
        module,
        section,
        group.map(({ offset }) => offset - 1),
      );
      for (const [index, { site }] of group.entries()) {
        const line = answers[index]?.[0];
        if (line) lines.set(site, { ...line, module });
      }
    }
    return lines;
  }
}
