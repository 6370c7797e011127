import { XMLBuilder } from 'fast-xml-parser';
import { groupBy } from '../../base/group-by.js';
import { printable } from '../../base/printable.js';
import { leafCases } from '../../results/cases.js';
import { collapseSides } from '../../results/compare/collapse-sides.js';
import { runProblemAsTest } from '../../results/exit-code.js';
import { explanation } from '../../results/explanation.js';
import { labelledNotes } from '../../results/notes.js';
import { withCellLabel } from '../../results/reporter.js';
import { type CaseResult, countStatuses, type Results, type TestResult, unexcused } from '../../results/results.js';

function totals(tests: readonly TestResult[]): Record<string, string | number> {
  const { fail, error, skip } = countStatuses(tests);
  const time = tests.reduce((sum, test) => sum + test.durationMs, 0) / 1000;
  return { '@tests': tests.length, '@failures': fail, '@errors': error, '@skipped': skip, '@time': time };
}

/** CI systems tell tests apart by their class and name alone. */
const suiteName = (test: TestResult): string => withCellLabel(test.suite, test);

function testCase(test: TestResult): object {
  const element = { pass: undefined, fail: 'failure', error: 'error', skip: 'skipped' }[test.status];
  const reports = unexcused(test).map((finding) => finding.report);
  const why = {
    '@message': printable((test.message ?? '').slice(0, 500)).replace(/\s*\n\s*/g, '; '),
    '#text': printable([explanation(test).join('\n'), ...reports].join('\n\n')),
  };
  return {
    '@name': printable(test.name),
    '@classname': printable(suiteName(test)),
    '@file': printable(test.file),
    '@line': test.line,
    '@time': test.durationMs / 1000,
    ...(element && { [element]: why }),
    ...(test.notes.length > 0 && { 'system-out': printable(labelledNotes(test).join('\n')) }),
  };
}

/** Returns a test, followed by each of its KUnit or kselftest cases as a test. A skipped test's cases are left out. */
function withCases(test: TestResult): TestResult[] {
  const cases = test.status === 'skip' ? [] : leafCases(test.cases);
  const asTest = ({ path, status, message }: CaseResult): TestResult => ({
    ...test,
    name: [test.name, ...path].join(' › '),
    status,
    failures: undefined,
    message,
    durationMs: 0,
    notes: [],
    findings: [],
  });
  return [test, ...cases.map(asTest)];
}

export function renderJunit(results: Results): string {
  const all = [...collapseSides(results).tests.flatMap(withCases), ...runProblemAsTest(results)];
  const suites = groupBy(all, (test) => JSON.stringify([test.file, suiteName(test)]));
  const testsuite = [...suites.values()].map((tests) => ({
    '@name': printable(suiteName(tests[0] as TestResult)),
    ...totals(tests),
    testcase: tests.map(testCase),
  }));
  const builder = new XMLBuilder({
    ignoreAttributes: false,
    attributeNamePrefix: '@',
    format: true,
    suppressEmptyNode: true,
    suppressBooleanAttributes: false,
  });
  return `<?xml version="1.0" encoding="UTF-8"?>\n${builder.build({ testsuites: { '@name': 'kernrig', ...totals(all), testsuite } })}`;
}
