import { failureFields, failuresOfFindings } from '../../results/failures.js';
import type { Note } from '../../results/notes.js';
import type { Failure, TestResult } from '../../results/results.js';
import { builtInDetectors } from '../detectors/built-in.js';
import { confirmLeaks } from '../detectors/leaks/confirm.js';
import { eachOrder } from '../explore/each-order.js';
import { eachPattern } from '../explore/each-pattern.js';
import { eachSchedule } from '../explore/each-schedule.js';
import { eachFault } from '../explore/sweep.js';
import { type MergedTrials, runVariants, type Variants } from '../explore/variants.js';
import type { Job } from '../plan/job.js';
import { whyAllSkipped } from '../steps/ktap/cases.js';
import type { ExploreOptions } from './action.js';
import { describeRule } from './judge.js';

/** The result of a test. `replay` holds the options that repeat its failure, and `log` is the text of its log. */
export type Verdict = Pick<TestResult, 'status' | 'failures' | 'message'> &
  Partial<Pick<TestResult, 'detectors' | 'findings' | 'cases'>> & {
    notes?: Note[];
    replay?: string[];
    log?: string;
    unbooted?: true;
  };

const mostPlainNotes = 20;

/** Keeps every coded note and the first few plain notes. */
function fewNotes(notes: Note[]): Note[] {
  const plain = [...new Set(notes.filter((note) => typeof note === 'string'))].slice(0, mostPlainNotes);
  return notes.filter((note) => typeof note !== 'string' || plain.includes(note));
}

/** Every variant of a test: each order or schedule, and within an order each pattern and each failed allocation. */
function variantsOf(job: Job, options: ExploreOptions, merged: MergedTrials, signal: AbortSignal): Variants {
  const confirm = (order?: string): Promise<void> =>
    confirmLeaks(merged, job, (scanning) => runVariants((it) => eachFault(scanning, order, it), signal));
  if (job.test.steps.some(({ action }) => action.race)) return eachSchedule(job, options, merged, confirm);
  return eachOrder(job, options, merged, async function* (order) {
    yield* eachPattern(job, merged, (filled) => eachFault(filled, order, merged));
    await confirm(order);
  });
}

/** Runs a test in each of its variants, and turns the evidence into a verdict. */
export async function runTest(job: Job, options: ExploreOptions, signal: AbortSignal): Promise<Verdict> {
  const { failedOrder, story, findings, notes, seen, silenced, cases, ...merged } = await runVariants(
    (merged) => variantsOf(job, options, merged, signal),
    signal,
  );
  const failures: Failure[] = [...merged.failures, ...failuresOfFindings(findings)].map((it, index, all) => ({
    ...it,
    variant: failedOrder,
    ...(story && index === all.length - 1 && { detail: [...(it.detail ?? []), ...story] }),
  }));
  // A trial that failed may have ended before the expected finding could appear.
  const missing = failures.every(({ kind }) => kind === 'orders')
    ? job.test.findings.expect.filter((rule) => !seen.has(rule))
    : [];
  for (const rule of missing)
    failures.push({ kind: 'missing-finding', text: `the expected finding ${describeRule(rule)} did not appear` });

  const own = [
    ...job.detectors.flatMap(({ name }) => name ?? []),
    ...(job.test.uninitialized ? ['infoleak'] : []),
  ].sort();
  const detectors = [...builtInDetectors(job.kernel.config, job.cmdline), ...own];
  for (const name of detectors.filter((it) => silenced.has(it)))
    notes.push({ code: 'detector-off', text: `${name} switched itself off, and saw nothing after that` });
  const verdict: Verdict = {
    status: failures.some(({ kind }) => kind === 'environment') ? 'error' : failures.length > 0 ? 'fail' : 'pass',
    ...failureFields(failures),
    replay: merged.replay,
    notes: fewNotes(notes),
    detectors: detectors.filter((name) => !silenced.has(name)),
    findings,
    cases: cases.length > 0 ? cases : undefined,
    log: merged.transcript,
  };
  const skipped = verdict.status === 'pass' && whyAllSkipped(cases);
  return skipped ? { ...verdict, status: 'skip', message: skipped } : verdict;
}
