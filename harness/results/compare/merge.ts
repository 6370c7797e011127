import { UsageError } from '../../base/errors.js';
import { groupBy } from '../../base/group-by.js';
import { readWithin } from '../../host/within-folder.js';
import { type Cell, cellKey, cellName, pairCells, varyingValues } from '../../spec/project/cell.js';
import { fullName } from '../reporter.js';
import type { Results, TestResult } from '../results.js';
import { type CollectedFiles, readCollected } from '../store/collected-files.js';
import type { StoredRun } from '../store/stored.js';
import { testKey } from './changes.js';
import { mergeValidations } from './merge-validations.js';

export interface StoredTest {
  result: TestResult;
  log?: string;
  collected?: CollectedFiles;
}

export interface MergedRun {
  about: Omit<Results, 'tests'> & { cells: Cell[] };
  /** The tests, cell by cell, in the order of the specs. Each result's cell has all its axes. */
  entries: StoredTest[];
}

interface Part {
  run: StoredRun;
  cell: Cell;
  tests: TestResult[];
}

/** A stored test names only the axes that varied in its run. This restores the other axes. */
function withAllAxes(run: StoredRun): StoredRun {
  const { cells = [], tests, changes, comparisons } = run.results;
  const named = new Map(cells.map((cell) => [cellKey(varyingValues(cell, cells)), cell]));
  const whole = <T extends { cell?: Cell }>(it: T): T => ({ ...it, cell: named.get(cellKey(it.cell)) ?? it.cell });
  const mapped = { tests: tests.map(whole), changes: changes?.map(whole), comparisons: comparisons?.map(whole) };
  return { ...run, results: { ...run.results, ...mapped } };
}

/** Splits a run by cell. An empty shard still makes a part, so that it is not reported as missing. */
function partsOf(run: StoredRun): Part[] {
  const { cells = [], tests } = run.results;
  const found = groupBy(tests, ({ cell }) => cellKey(cell));
  const all = new Map([...cells, ...tests.map(({ cell }) => cell ?? {})].map((cell) => [cellKey(cell), cell]));
  if (all.size === 0) return [{ run, cell: {}, tests: [] }];
  return [...all].map(([key, cell]) => ({ run, cell, tests: found.get(key) ?? [] }));
}

const ofCell = (cell: Cell): string => (cellKey(cell) === cellKey() ? '' : ` of ${cellName(cell)}`);

/** Shards may run at different times, so a name such as a branch may have resolved to different kernels. */
function checkOneKernel(parts: Part[]): void {
  // Only QEMU is checked, since a runner may use its own kernel. A tree's path may differ between machines.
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

/** Restores the order of tests that were dealt to shards round-robin, and adds absent shards to `missing`. */
function joinShards(shards: Part[], several: boolean, missing: string[]): { part: Part; test: TestResult }[] {
  const [{ cell, run }] = shards as [Part];
  const count = run.results.shard?.count ?? 1;
  const byIndex = groupBy(shards, (part) => `${part.run.results.shard?.index}`);
  for (const [index, [first, second]] of byIndex)
    if (second)
      throw new UsageError(`${first?.run.name} and ${second.run.name} are both shard ${index}/${count}${ofCell(cell)}`);
  const absent = Array.from({ length: count }, (_, at) => at + 1).filter((index) => !byIndex.has(`${index}`));
  const which = several ? ` (of the list of tests that ${run.name} has a part of)` : '';
  missing.push(...absent.map((index) => `shard ${index}/${count}${ofCell(cell)}${which}`));
  checkOneKernel(shards);
  return shards
    .flatMap((part) => {
      const places = [...new Set(part.tests.map(({ id }) => id))];
      const placeOf = new Map(places.map((id, at) => [id, at * count + (part.run.results.shard?.index ?? 1)]));
      return part.tests.map((test) => ({ part, test, place: placeOf.get(test.id) ?? 0 }));
    })
    .sort((a, b) => a.place - b.place);
}

function mergeCell(parts: Part[], missing: string[]): StoredTest[] {
  // A cell may hold runs of several lists of tests, each sharded in its own way or not at all.
  const splits = groupBy(parts, ({ run }) => {
    const { shard } = run.results;
    return shard ? `${shard.count} ${shard.digest}` : run.name;
  });
  const all = [...splits.values()].flatMap((split) =>
    split[0]?.run.results.shard
      ? joinShards(split, splits.size > 1, missing)
      : split.flatMap((part) => part.tests.map((test) => ({ part, test }))),
  );
  for (const [first, ...rest] of groupBy(all, ({ test }) => testKey({ id: test.id })).values()) {
    const duplicate = rest.find(({ part }) => part !== first?.part);
    if (first && duplicate) {
      const advice = 'merge runs of different tests or cells, or compare two with --base';
      throw new UsageError(
        `${first.part.run.name} and ${duplicate.part.run.name} both have "${fullName(duplicate.test)}"; ${advice}`,
      );
    }
  }
  return all.map(({ part: { run, cell }, test }) => ({
    result: { ...test, cell },
    log: test.log === undefined ? undefined : readWithin(run.folder, test.log)?.toString(),
    collected: readCollected(run.folder, test),
  }));
}

/** The default rule for a key, known or not: lists are concatenated, and any other value comes from the first run. */
function otherKeys(runs: readonly StoredRun[]): object {
  const pairs = runs.flatMap(({ results }) => Object.entries(results));
  const given = pairs.filter(([key, value]) => key !== 'tests' && value !== undefined);
  return Object.fromEntries(
    [...groupBy(given, ([key]) => key)].map(([key, same]) => {
      const values = same.map(([, value]) => value);
      return [key, values.every(Array.isArray) ? values.flat() : values[0]];
    }),
  );
}

/** Merges shards and cells into one run. `wanted` lists the cells that must be present, in order. */
export function mergeRuns(stored: readonly StoredRun[], wanted: readonly Cell[] = []): MergedRun {
  const runs = stored.map(withAllAxes);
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
