import { groupBy } from '../../base/group-by.js';
import { failureFields } from '../failures.js';
import { formatFigure, formatSeries } from '../metric.js';
import { type Change, hasSides, type MetricComparison, onSide, type Results, type TestResult } from '../results.js';
import type { PatchResult } from '../validation.js';
import { testKey } from './changes.js';

export function describeRuns({ runs }: Change): string {
  const share = (all: string[]): string => `${all.filter((status) => status === 'fail').length} of ${all.length}`;
  return `fails ${share(runs.patched)} runs with the series, and ${share(runs.base)} without`;
}

function describeSlowdown(it: MetricComparison): string {
  return `${formatSeries(it)} is slower: from ${formatFigure(it.base)} to ${formatFigure(it.patched)} ${it.unit}`.trim();
}

function withVerdict(text: string, test: TestResult): TestResult {
  const detail = test.failures ? undefined : test.message?.split('\n');
  return { ...test, ...failureFields([{ kind: 'comparison', text, detail }, ...(test.failures ?? [])]) };
}

function applyChange(test: TestResult, change: Change | undefined, failOn: string[]): TestResult {
  const as = (status: TestResult['status'], why?: string): TestResult => ({
    ...(why ? withVerdict(why, test) : test),
    status,
  });
  if (change?.change === 'broke') return as('fail', change.reason);
  if (change?.change === 'flaky')
    return as(failOn.includes('flaky') ? 'fail' : 'skip', `flaky: ${describeRuns(change)}`);
  if (change?.change === 'still-failing') return as('skip', 'fails on the base too');
  return test.status === 'fail' ? as('skip', 'not compared with the base') : test;
}

/** Makes a test result for something that is not a test, such as a patch or the run as a whole. */
export function syntheticTest(
  facts: Pick<TestResult, 'id' | 'suite' | 'name' | 'file' | 'line' | 'status' | 'message'>,
): TestResult {
  return { ...facts, notes: [], detectors: [], findings: [], metrics: [], durationMs: 0 };
}

function patchAsTest({ subject, file, status = 'pass', message }: PatchResult, index: number): TestResult {
  const name = `${index + 1}: ${subject}`;
  return syntheticTest({ id: `${file}#each`, suite: 'each patch', name, file, line: 1, status, message });
}

/**
 * Reduces a comparison to one result for each test, for formats such as JUnit and TAP that know only pass and fail. A
 * test fails only if the series is to blame. Each patch that `--each` tried gets a result too. The results of a plain
 * run are returned unchanged.
 */
export function collapseSides(results: Results): Results {
  const { tests, changes = [], comparisons = [], validation, failOn = [] } = results;
  if (!hasSides(results)) return results;
  const base = groupBy(onSide(tests, 'base'), testKey);
  const changed = new Map(changes.map((change) => [testKey(change), change]));
  const slower = failOn.includes('slower') ? comparisons.filter(({ verdict }) => verdict === 'slower') : [];

  const blamed = onSide(tests, 'patched')
    .map((test): TestResult => {
      const key = testKey(test);
      const baseError = base.get(key)?.find(({ status }) => status === 'error');
      if (baseError) return withVerdict('without the series:', baseError);
      const result = applyChange(test, changed.get(key), failOn);
      const slowdowns = slower.filter((it) => testKey(it) === key).map(describeSlowdown);
      if (slowdowns.length === 0 || result.status === 'fail' || result.status === 'error') return result;
      return { ...result, status: 'fail', ...failureFields(slowdowns.map((text) => ({ kind: 'comparison', text }))) };
    })
    .map((test) => ({ ...test, side: undefined }));
  const patches = validation?.patches.filter(({ status }) => status).map(patchAsTest) ?? [];
  return { ...results, tests: [...blamed, ...patches] };
}
