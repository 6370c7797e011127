import { UsageError } from '../../base/errors.js';
import { groupBy } from '../../base/group-by.js';
import { readWithin } from '../../host/within-folder.js';
import { type Cell, cellKey, cellName, distinguish, pairCells } from '../../spec/project/cell.js';
import { fullName } from '../reporter.js';
import type { Results, TestResult } from '../results.js';
import type { Collected } from '../store/collected-files.js';
import { readCollected } from '../store/collected-files.js';
import type { StoredRun } from '../store/stored.js';
import { testKey } from './changes.js';
import { mergeValidations } from './merge-validations.js';

/** A stored test, with the text of its log. */
export interface Entry {
  result: TestResult;
  log?: string;
  collected?: Collected;
}

/** Several stored runs as one. */
export interface Merged {
  /** The keys of results.json other than `tests`. */
  about: Omit<Results, 'tests'> & { cells: Cell[] };
  /** In the specs' order, cell by cell. Each result has the whole of its cell. */
  entries: Entry[];
}

/** What one stored run holds of one cell. */
interface Part {
  run: StoredRun;
  cell: Cell;
  tests: TestResult[];
}

/** A run in which whatever names a cell names the whole of it, and not only what varied in that run. */
function withWholeCells(run: StoredRun): StoredRun {
  const { cells = [], tests, changes, comparisons } = run.results;
  const named = new Map(cells.map((cell) => [cellKey(distinguish(cell, cells)), cell]));
  const whole = <T extends { cell?: Cell }>(it: T): T => ({ ...it, cell: named.get(cellKey(it.cell)) ?? it.cell });
  const mapped = { tests: tests.map(whole), changes: changes?.map(whole), comparisons: comparisons?.map(whole) };
  return { ...run, results: { ...run.results, ...mapped } };
}

/** An empty shard is a part too. */
function partsOf(run: StoredRun): Part[] {
  const { cells = [], tests } = run.results;
  const found = groupBy(tests, ({ cell }) => cellKey(cell));
  const all = new Map([...cells, ...tests.map(({ cell }) => cell ?? {})].map((cell) => [cellKey(cell), cell]));
  return [...(all.size > 0 ? all.values() : [{}])].map((cell) => ({
    run,
    cell,
    tests: found.get(cellKey(cell)) ?? [],
  }));
}

const within = (cell: Cell): string => (cellKey(cell) === cellKey() ? '' : ` of ${cellName(cell)}`);

/** Shards of one cell may have run at different times, and a moving name may have moved between them. */
function checkOneKernel(parts: Part[]): void {
  // A runner may keep a kernel of its own, and a tree's path may differ from one machine to the next.
  const used = parts.flatMap(({ run, tests }) =>
    tests.flatMap(({ kernel: it, target }) =>
      it && target?.name === 'qemu'
        ? { run, kernel: it.commit ?? (it.source.startsWith('/') ? it.release : it.source) }
        : [],
    ),
  );
  const [one, other] = [used[0], used.find(({ kernel }) => kernel !== used[0]?.kernel)];
  if (!one || !other) return;
  const advice = '"kernrig matrix" pins a kernel for all shards';
  throw new UsageError(`${one.run.name} ran on ${one.kernel}, and ${other.run.name} on ${other.kernel}; ${advice}`);
}

/** Puts the shards of one list of tests back together: they were dealt like cards. */
function undeal(shards: Part[], several: boolean, missing: string[]): { part: Part; test: TestResult }[] {
  const [{ cell, run }] = shards as [Part];
  const count = run.results.shard?.count ?? 1;
  const byIndex = groupBy(shards, (part) => `${part.run.results.shard?.index}`);
  for (const [index, [first, second]] of byIndex)
    if (second)
      throw new UsageError(`${first?.run.name} and ${second.run.name} are both shard ${index}/${count}${within(cell)}`);
  const absent = Array.from({ length: count }, (_, at) => at + 1).filter((index) => !byIndex.has(`${index}`));
  const which = several ? ` (of the list of tests that ${run.name} has a part of)` : '';
  missing.push(...absent.map((index) => `shard ${index}/${count}${within(cell)}${which}`));
  checkOneKernel(shards);
  return shards
    .flatMap((part) => {
      const places = [...new Set(part.tests.map(({ id }) => id))];
      const placeOf = new Map(places.map((id, at) => [id, at * count + (part.run.results.shard?.index ?? 1)]));
      return part.tests.map((test) => ({ part, test, place: placeOf.get(test.id) ?? 0 }));
    })
    .sort((a, b) => a.place - b.place);
}

function mergeCell(parts: Part[], missing: string[]): Entry[] {
  // Runs of other suites in the same cell, split in their own way or not at all, stand side by side.
  const splits = groupBy(
    parts,
    ({
      run: {
        name,
        results: { shard },
      },
    }) => (shard ? `${shard.count} ${shard.digest}` : name),
  );
  const all = [...splits.values()].flatMap((split) =>
    split[0]?.run.results.shard
      ? undeal(split, splits.size > 1, missing)
      : split.flatMap((part) => part.tests.map((test) => ({ part, test }))),
  );
  for (const [first, ...rest] of groupBy(all, ({ test }) => testKey({ id: test.id })).values()) {
    const twin = rest.find(({ part }) => part !== first?.part);
    if (first && twin) {
      const advice = 'merge runs of different tests or cells, or compare two with --base';
      throw new UsageError(
        `${first.part.run.name} and ${twin.part.run.name} both have "${fullName(twin.test)}"; ${advice}`,
      );
    }
  }
  return all.map(({ part: { run, cell }, test }) => ({
    result: { ...test, cell },
    log: test.log === undefined ? undefined : readWithin(run.folder, test.log)?.toString(),
    collected: readCollected(run.folder, test),
  }));
}

/** Of keys that have no rule of their own, known or not, lists are joined and other values are the first run's. */
function otherKeys(runs: readonly StoredRun[]): object {
  const entries = groupBy(
    runs.flatMap(({ results: { tests: _, ...rest } }) =>
      Object.entries(rest).filter(([, value]) => value !== undefined),
    ),
    ([key]) => key,
  );
  return Object.fromEntries(
    [...entries].map(([key, pairs]) => {
      const values = pairs.map(([, value]) => value);
      return [key, values.every(Array.isArray) ? values.flat() : values[0]];
    }),
  );
}

/** Merges shards and cells. `wanted` are the cells that must be there, in their order. */
export function merge(stored: readonly StoredRun[], wanted: readonly Cell[] = []): Merged {
  const runs = stored.map(withWholeCells);
  const byCell = groupBy(runs.flatMap(partsOf), ({ cell }) => cellKey(cell));
  const found = [...byCell.values()].map((parts) => parts[0]?.cell ?? {});
  const paired = pairCells(wanted, found);
  const missing = wanted.filter((_, at) => !paired[at]).map((cell) => `the cell ${cellName(cell)}`);
  const cells = [...new Set([...paired.flatMap((cell) => cell ?? []), ...found])];
  const entries = cells.flatMap((cell) => mergeCell(byCell.get(cellKey(cell)) ?? [], missing));

  const unfinished = runs.filter(({ results }) => !results.complete);
  const errors = [
    ...(missing.length > 0 ? [`there are no results for ${missing.slice(0, 20).join('; ')}`] : []),
    ...unfinished.map(
      ({ name, results }) => `${runs.length > 1 ? `${name}: ` : ''}${results.error ?? 'the run did not finish'}`,
    ),
  ];
  const starts = runs.map(({ results }) => Date.parse(results.started));
  const ends = runs.map(({ results }) => Date.parse(results.started) + results.durationMs);
  const about = {
    ...otherKeys(runs),
    validation: mergeValidations(runs),
    version: 1 as const,
    complete: errors.length === 0,
    started: new Date(Math.min(...starts)).toISOString(),
    durationMs: Math.max(...ends) - Math.min(...starts),
    error: errors.join('\n') || undefined,
    cells,
    shard: undefined,
  };
  return { about, entries };
}
