import { abridged } from '../../base/abridged.js';
import { UsageError } from '../../base/errors.js';
import { type Cell, cellKey, cellName, pairCells } from '../../spec/project/cell.js';
import { nameOnBothSides } from '../reporter.js';
import type { MetricComparison, Side } from '../results.js';
import { changesBetween, testKey } from './changes.js';
import { comparisonsBetween } from './comparisons.js';
import type { MergedRun, StoredTest } from './merge.js';

/** If a run is itself a comparison, only its patched side is used. */
const asSide = (entries: StoredTest[], side: Side): StoredTest[] =>
  entries.filter(({ result }) => result.side !== 'base').map((it) => ({ ...it, result: { ...it.result, side } }));

/** Stored runs did not alternate their boots, so a difference in wall time may be mere noise between boots. */
const withoutWallVerdict = (it: MetricComparison): MetricComparison =>
  it.clock === 'wall' ? { ...it, interval: undefined, verdict: 'inconclusive' } : it;

function listNote(what: string, names: string[]): string[] {
  return names.length > 0 ? [`${what}: ${abridged(names, 10, (count) => `and ${count} more`).join('; ')}`] : [];
}

/** Compares a stored run with an earlier one. The result has the shape of a validation's results. */
export function againstBase(base: MergedRun, later: MergedRun): MergedRun {
  const [before, after] = [base.about.cells, later.about.cells];
  // Two runs of one cell each are compared even if the cells differ, since the user may be comparing the cells.
  const pairs = before.length === 1 && after.length === 1 ? after : pairCells(before, after);
  const counterparts = new Map(before.map((cell, at): [string, Cell | undefined] => [cellKey(cell), pairs[at]]));
  const moved = asSide(base.entries, 'base').flatMap((entry) => {
    const cell = counterparts.get(cellKey(entry.result.cell));
    return cell ? { ...entry, result: { ...entry.result, cell } } : [];
  });
  const patched = asSide(later.entries, 'patched');
  const present = new Set(patched.map(({ result }) => testKey(result)));
  const shared = moved.filter(({ result }) => present.has(testKey(result)));
  if (shared.length === 0 && later.about.complete && base.about.complete)
    throw new UsageError('the two runs have no test in common, so there is nothing to compare');

  const [earlier, now] = [shared.map(({ result }) => result), patched.map(({ result }) => result)];
  const goneTests = moved.flatMap(({ result }) => (present.has(testKey(result)) ? [] : nameOnBothSides(result)));
  const goneCells = before.filter((_, at) => !pairs[at]).map((cell) => cellName(cell));
  const notes = [
    ...(base.about.error
      ? [`the base is not whole, and a failure that it lacks counts as broken: ${base.about.error}`]
      : []),
    ...listNote('cells that only the base has', goneCells),
    ...listNote('tests that only the base has', goneTests),
  ];
  const comparisons = comparisonsBetween(earlier, now).map(withoutWallVerdict);
  if (comparisons.some(({ clock }) => clock === 'wall'))
    notes.push('wall times from two separate runs get no verdict; "kernrig validate" takes them in turns');
  const about = {
    ...later.about,
    changes: changesBetween(earlier, now),
    comparisons,
    validation: undefined,
    base: { started: base.about.started, notes },
  };
  return { about, entries: [...shared, ...patched] };
}
