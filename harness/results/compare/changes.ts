import { groupBy } from '../../base/group-by.js';
import { axes, cellKey } from '../../spec/project/cell.js';
import { isOneSided } from '../../stats/reruns.js';
import { isWrongAnswer, phaseRank } from '../failures.js';
import type { Change, TestResult } from '../results.js';
import { type Incident, incidentsOf, newIncidents, sightings } from './incidents.js';

/** Identifies a test and its cell, across sides and runs. */
export function testKey({ id, cell = {} }: Pick<TestResult, 'id' | 'cell'>): string {
  return JSON.stringify([id, axes.map((axis) => cell[axis])]);
}

function failedPhaseRank({ failures = [] }: TestResult): number {
  return phaseRank(failures.find(({ kind }) => kind !== 'finding')?.phase);
}

/** Says how a failed run is worse than every failed run of the base, so that an old failure cannot hide a new bug. */
function worsening(run: TestResult, base: readonly TestResult[]): string | undefined {
  if (!run.target && base.every(({ target }) => target)) return 'now it does not even start';
  if (base.every((it) => it.target && failedPhaseRank(run) < failedPhaseRank(it)))
    return 'now it fails at an earlier step';
  const passed = (path: string): boolean =>
    base.every(({ cases }) => cases?.some((it) => it.status === 'pass' && it.path.join('\0') === path));
  const lost = run.cases?.findLast(({ status, path }) => status === 'fail' && passed(path.join('\0')));
  return lost && `now its case ${lost.path.join(' › ')} fails`;
}

/** Explains why a new harm counts as a break. Undefined if the test simply went from pass to fail. */
function reasonFor(harm: Incident, base: TestResult[], patched: TestResult[]): string | undefined {
  const seen = sightings(harm, patched);
  if (base.length > 0 && seen < patched.length)
    return `it ${harm.what} in ${seen} of ${patched.length} runs, and the base in none of ${base.length}`;
  if (base.some(({ status }) => status === 'fail')) return `it failed before, but now it ${harm.what}`;
  return base[0]?.status === 'skip' ? 'it was skipped before' : undefined;
}

/** For each cell, the incidents that only some runs of a base test show. Such an incident may appear in any other test too. */
function intermittentHarms(base: Map<string, TestResult[]>): Map<string, Incident[]> {
  const tests = groupBy([...base.values()], (runs) => cellKey(runs[0]?.cell));
  const intermittent = (runs: TestResult[]): Incident[] =>
    newIncidents(runs, []).filter((it) => sightings(it, runs) < runs.length);
  return new Map([...tests].map(([cell, all]) => [cell, all.flatMap(intermittent)]));
}

const failsOnlyByHarm = (run: TestResult): boolean => incidentsOf(run).length > 0 && !run.failures?.some(isWrongAnswer);

function classify(base: TestResult[], patched: TestResult[]): Pick<Change, 'change' | 'reason'> | undefined {
  const varies = (runs: TestResult[]): boolean => runs.some(({ status }) => status !== runs[0]?.status);
  const failures = base.filter(({ status }) => status === 'fail');
  const worse = patched.map((run) => run.status === 'fail' && failures.length > 0 && worsening(run, failures));
  // This also applies if the base fails only in some runs.
  if (worse.every(Boolean)) return { change: 'broke', reason: `it failed before, but ${worse[0]}` };
  if (varies(base) || varies(patched)) return { change: 'flaky' };
  const [before, after] = [base[0]?.status, patched[0]?.status];
  if (after === 'pass') return before === 'fail' ? { change: 'fixed' } : undefined;
  if (after === 'skip')
    return before === 'pass' ? { change: 'broke', reason: 'it passed before, and now it is skipped' } : undefined;
  if (before === 'skip') return { change: 'broke', reason: 'it was skipped before' };
  if (before !== 'fail') return { change: 'broke' };
  return { change: worse.some(Boolean) ? 'flaky' : 'still-failing' };
}

/**
 * Lists the tests that broke, were fixed, still fail or are flaky. Either list may hold several runs of a test. A
 * single run with a harm that the base never shows breaks a test; otherwise a test whose runs disagree is flaky. A test
 * with an `error` run proves nothing and is left out. A failing test that the base lacks counts as broken.
 */
export function changesBetween(base: readonly TestResult[], patched: readonly TestResult[]): Change[] {
  const before = groupBy(base, testKey);
  const intermittent = intermittentHarms(before);
  return [...groupBy(patched, testKey)].flatMap(([key, runs]): Change[] => {
    const others = before.get(key) ?? [];
    if ([...others, ...runs].some(({ status }) => status === 'error')) return [];
    const { id, suite, name, cell } = runs[0] as TestResult;
    const fresh = newIncidents(runs, others.flatMap(incidentsOf));
    const neverSeen = newIncidents(runs, intermittent.get(cellKey(cell)) ?? []).map((it) => it.key);
    const blamed = fresh.filter(
      (it) => neverSeen.includes(it.key) || isOneSided(sightings(it, runs), runs.length, others.length),
    );
    const found: ReturnType<typeof classify> = blamed[0]
      ? { change: 'broke', reason: reasonFor(blamed[0], others, runs) }
      : fresh.length > 0 && runs.every((run) => run.status !== 'fail' || failsOnlyByHarm(run))
        ? { change: 'flaky' }
        : classify(others, runs);
    if (!found) return [];
    const newFindings = [...new Set(blamed.flatMap(({ finding }) => finding?.title ?? []))];
    const statuses = { base: others.map(({ status }) => status), patched: runs.map(({ status }) => status) };
    return [{ id, suite, name, cell, ...found, newFindings, runs: statuses }];
  });
}
