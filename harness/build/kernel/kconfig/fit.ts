import { basename, join } from 'node:path';
import { abridged } from '../../../base/abridged.js';
import { readIfThere } from '../../../host/whole-file.js';
import { type KconfigOption, optionsFor } from '../../../spec/project/kconfig-option.js';
import type { Profile } from '../../../spec/project/profile.js';
import type { KernelNeeds } from '../needs.js';
import { readWishes } from '../selftest-wishes.js';
import { companionsOf, configAsModule, type Setting } from './companions.js';
import { type KernelConfig, mergeOptions } from './config.js';
import { checkConfig, type OutputFolder, startConfig } from './configure.js';
import { moduleObjects, nearestOptions } from './makefiles.js';
import { type Changes, isOffered, type Level, Solver } from './solve.js';
import { type KconfigSymbol, readSymbols } from './symbols.js';
import { grantWishes } from './wishes.js';

// A core option such as NET makes most of a kernel compile again, and a subsystem such as USB almost nothing. So a
// profile has two bases, each in its own output folder: the lean one, and the full one with all core options.

export interface FitRequest {
  profile: Profile;
  /** These override the profile's options. */
  options: KconfigOption[];
  needs: KernelNeeds;
  signal: AbortSignal;
}

/** How a kernel was fitted to the code. */
export interface Fit {
  full: boolean;
  /** Whether the kernel is to run on a machine with PCI. */
  pci: boolean;
  /** The options that kernrig added by itself, as `NAME=value`. */
  added: string[];
}

/** The solver does not know what `select` and defaults do, so each round starts from Kconfig's answer to the last. */
const maxRounds = 4;

const asksForPci = ({ full, inferred = [], forSymbols = [] }: KernelNeeds): boolean =>
  !!full || [...inferred, ...forSymbols].includes('PCI');

async function wantedOptions(
  { src, arch, remember }: OutputFolder,
  { needs, signal }: FitRequest,
): Promise<[string, Level][]> {
  const { required = [], inferred = [], forSymbols = [], modules = [], files = [] } = needs;
  const objects = [
    ...files,
    ...(await remember(['objects', modules], () => moduleObjects(modules, { src, arch, signal }))),
  ];
  const behind = objects.flatMap((file) => nearestOptions(file, (path) => readIfThere(join(src, path))));
  return [
    ...required.flatMap(({ name, value }): [string, Level][] =>
      value === 'n' ? [] : [[name, value === 'y' ? 'y' : 'm']],
    ),
    ...[...inferred, ...forSymbols, ...behind, ...(asksForPci(needs) ? ['VIRTIO_PCI', 'ACPI'] : [])].map(
      (name): [string, Level] => [name, 'm'],
    ),
  ];
}

/** The Kconfig files and the selftests' wishes, which are read at most once for both bases. */
type Parsed = { symbols?: Map<string, KconfigSymbol>; wished?: string[] };

/** Configures one base. Returns undefined if that is the lean base and the code needs a core option. */
async function fitBase(
  folder: OutputFolder,
  request: FitRequest,
  full: boolean,
  parsed: Parsed,
): Promise<Fit | undefined> {
  const { profile, options, needs } = request;
  const { required = [] } = needs;
  const stated = [...profile.defining, ...options];
  const extras = full
    ? [...profile.core, ...profile.full].filter(
        ({ name, value }) => !stated.some((it) => it.name === name && it.value !== value),
      )
    : [];
  const base = optionsFor(folder.arch, [...profile.options, ...extras]);
  const configure = await startConfig(folder, profile.base);
  const start = await configure(mergeOptions([...base, ...options.filter((it) => !required.includes(it))]));
  const needsCore = (has: (name: string) => boolean): boolean =>
    !full && profile.core.some(({ name }) => has(name) && !start.has(name));

  const all = await wantedOptions(folder, request);
  parsed.wished ??= Object.keys(await readWishes(needs.selftests ?? [], { ...folder, signal: request.signal }));
  const { wished } = parsed;
  if (full || all.length + wished.length > 0) parsed.symbols ??= readSymbols(folder.src, basename(folder.arch.folder));
  const symbols = parsed.symbols ?? new Map<string, KconfigSymbol>();
  // Only the user may switch a choice, such as the preemption model.
  const isChoice = (name: string): boolean => !!symbols.get(name)?.definitions.some(({ choice }) => choice);
  const wanted = all.filter(([name]) => !isChoice(name) || required.some((it) => it.name === name));
  // An option of the full base that has no prompt cannot be set in `.config`, and so is left to the solver.
  const hidden = extras.filter(
    ({ name, value }) => value !== 'n' && symbols.has(name) && !isOffered(symbols.get(name) as KconfigSymbol),
  );
  wanted.push(...hidden.map(({ name }): [string, Level] => [name, 'm']));
  const keptOff = new Set(mergeOptions(stated).flatMap(({ name, value }) => (value === 'n' ? name : [])));
  const added: Changes = new Map();
  let config: KernelConfig = start;
  let set: Setting[] = [];
  for (let round = 0; round < maxRounds; round++) {
    const solver = new Solver(symbols, config, keptOff);
    const changes = wanted.flatMap(([name, level]) => (keptOff.has(name) ? [] : [...(solver.want(name, level) ?? [])]));
    changes.push(...grantWishes(wished, symbols, config, mergeOptions([...base, ...options]), keptOff));
    const fresh = changes.filter(([name, value]) => added.get(name) !== value && added.get(name) !== 'y');
    if (fresh.length === 0 && (round > 0 || required.length === 0)) break;
    for (const [name, value] of fresh) if (added.get(name) !== 'y') added.set(name, value);
    if (needsCore((name) => added.has(name))) return undefined;
    const selected = new Map([...added].filter(([name]) => !solver.hasPrompt(name)));
    // A series links vmlinux again in any case, and its two sides must not differ in more than it changes.
    const staysLinked = [...added.values()].includes('m') && profile.core.length > 0 && !needs.files?.length;
    const beside = [...companionsOf(added.keys()), ...(staysLinked ? [configAsModule] : [])];
    set = [
      ...beside.filter(({ name }) => !stated.some((it) => it.name === name)),
      ...[...added].map(([name, value]) => ({ name, value })),
    ];
    config = await configure(mergeOptions([...base, ...set, ...options]), selected);
  }
  if (needsCore((name) => config.has(name))) return undefined;
  checkConfig(
    folder,
    config,
    mergeOptions([...base.filter(({ name }) => !set.some((it) => it.name === name)), ...options]),
  );
  const own = [...added.keys()].filter(
    (name) => config.has(name) && ![...required, ...hidden].some((it) => it.name === name),
  );
  const pci = full || (asksForPci(needs) && config.has('VIRTIO_PCI'));
  return { full, pci, added: own.map((name) => `${name}=${config.get(name)}`) };
}

/** Writes the `.config` for some needs, in the output folder of the lean base if that will do. */
export async function fitConfig(folderOf: (full: boolean) => Promise<OutputFolder>, request: FitRequest): Promise<Fit> {
  const wantsFull = request.needs.full && request.profile.core.length > 0;
  const parsed: Parsed = {};
  const lean = wantsFull ? undefined : await fitBase(await folderOf(false), request, false, parsed);
  return lean ?? ((await fitBase(await folderOf(true), request, true, parsed)) as Fit);
}

/** A folder of selftests may wish for more than a hundred options. */
const maxShown = 20;

/** The one line that tells the user how a kernel was fitted. It is undefined if nothing was added. */
export function describeFit({ full, added }: Fit, profile: string): string | undefined {
  const options = abridged(
    added.map((option) => `CONFIG_${option}`),
    maxShown,
    (count) => `and ${count} more`,
  ).join(' ');
  if (full) return `the code needs the full ${profile} kernel${options && `, with ${options} added`}`;
  return options ? `the code needs the ${profile} kernel with ${options} added` : undefined;
}
