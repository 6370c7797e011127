import type { Finding } from '../findings/finding.js';
import { groupBy } from '../group-by.js';
import { axes } from '../spec/cell.js';
import { phaseRank } from './failures.js';
import type { Change, TestResult } from './results.js';

/** Equal for the same test in the same cell, on either side and in any run. */
export function testKey({ id, cell = {} }: Pick<TestResult, 'id' | 'cell'>): string {
  return JSON.stringify([id, axes.map((axis) => cell[axis])]);
}

/** Results by `testKey`, in the order in which each test first appears. */
export function byTest(results: readonly TestResult[]): Map<string, TestResult[]> {
  return groupBy(results, testKey);
}

/** How far a run got before it failed other than by a finding. */
function failedStep({ failures = [] }: TestResult): number {
  return phaseRank(failures.find(({ kind }) => kind !== 'finding')?.phase);
}

/** A title names the function that was running, which becomes another if a patch changes what is inlined. */
function isSame(a: Finding, b: Finding): boolean {
  const origin = ({ kind, file, source, stack }: Finding): string =>
    JSON.stringify([kind, file, source, stack[0]?.function]);
  return a.title === b.title || (a.source !== undefined && origin(a) === origin(b));
}

/** The titles of findings that fail a run and that no run of the base had. */
function newFindings({ findings }: TestResult, base: readonly TestResult[]): string[] {
  const known = base.flatMap((run) => run.findings).filter(({ excused }) => !excused);
  return findings.filter((it) => !it.excused && !known.some((other) => isSame(it, other))).map(({ title }) => title);
}

/** How a failure is worse than all of the base's. A test that already failed must not hide a new fault. */
function worsening(run: TestResult, base: readonly TestResult[]): string | undefined {
  if (!run.target && base.every(({ target }) => target)) return 'now it does not even start';
  if (newFindings(run, base).length > 0) return 'now it has a new finding';
  if (base.every((it) => it.target && failedStep(run) < failedStep(it))) return 'now it fails at an earlier step';
  const passed = (path: string): boolean =>
    base.every(({ cases }) => cases?.some((it) => it.status === 'pass' && it.path.join('\0') === path));
  const lost = run.cases?.findLast(({ status, path }) => status === 'fail' && passed(path.join('\0')));
  return lost && `now its case ${lost.path.join(' › ')} fails`;
}

function classify(base: TestResult[], patched: TestResult[]): Pick<Change, 'change' | 'reason'> | undefined {
  const varies = (runs: TestResult[]): boolean => runs.some(({ status }) => status !== runs[0]?.status);
  const failures = base.filter(({ status }) => status === 'fail');
  const worse = patched.map((run) => run.status === 'fail' && failures.length > 0 && worsening(run, failures));
  // This holds of a base that fails only now and then, too.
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
 * The tests that broke, were fixed, still fail or are flaky. Either list may hold several runs of a test, and
 * one whose runs disagree is flaky. A test that the environment upset says nothing, and is left out; one
 * that fails and that the base lacks has broken.
 */
export function changesBetween(base: readonly TestResult[], patched: readonly TestResult[]): Change[] {
  const before = byTest(base);
  return [...byTest(patched)].flatMap(([key, runs]): Change[] => {
    const others = before.get(key) ?? [];
    const found = [...others, ...runs].some(({ status }) => status === 'error') ? undefined : classify(others, runs);
    if (!found) return [];
    const { id, suite, name, cell } = runs[0] as TestResult;
    return [
      {
        id,
        suite,
        name,
        cell,
        ...found,
        newFindings: [...new Set(runs.flatMap((run) => newFindings(run, others)))],
        runs: { base: others.map(({ status }) => status), patched: runs.map(({ status }) => status) },
      },
    ];
  });
}
