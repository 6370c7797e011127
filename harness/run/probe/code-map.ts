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
  readonly #names = new Map<number, string | undefined>();
  #loads = 0;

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

  /** Names the function or variable at the low half of an address. */
  nameOf(address: number): string | undefined {
    const loads = this.modules.reduce((sum, module) => sum + module.loads.length, 0);
    if (loads !== this.#loads) this.#names.clear();
    this.#loads = loads;
    if (!this.#names.has(address)) {
      const offsetIn = (range: NamedRange): number => address - (this.#startOf(range) ?? Number.NaN);
      const all = [...this.#byName.values()].filter((it) => offsetIn(it) >= 0 && offsetIn(it) < it.size);
      // The memory of an init section is freed, and may hold a later module.
      const range = all.find(({ section }) => !section.startsWith('.init')) ?? all[0];
      this.#names.set(address, range && `${range.name}+0x${offsetIn(range).toString(16)}`);
    }
    return this.#names.get(address);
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
