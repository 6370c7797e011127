import { join } from 'node:path';
import { counted } from '../base/counted.js';
import { testKey } from '../results/compare/changes.js';
import { collapseSides } from '../results/compare/collapse-sides.js';
import { runProblem } from '../results/exit-code.js';
import { isPartialPass } from '../results/notes.js';
import { countStatuses, hasSides, onSide, type Results, type TestResult } from '../results/results.js';
import { untestedFiles } from '../results/validation.js';
import { describeNewWarnings } from './verdict/figures.js';

export const failed = ({ status }: TestResult): boolean => status === 'fail' || status === 'error';

/** The results that fail a run. In a comparison, these are the tests that broke or could not run. */
export function failingTests(results: Results): TestResult[] {
  if (!hasSides(results)) return results.tests.filter(failed);
  const blamed = new Set(collapseSides(results).tests.flatMap((test) => (test.status === 'fail' ? testKey(test) : [])));
  return results.tests.filter(
    (test) => test.status === 'error' || (test.side === 'patched' && blamed.has(testKey(test))),
  );
}

function passed(tests: TestResult[]): string {
  const { length } = tests.filter(isPartialPass);
  return `${countStatuses(tests).pass} passed${length > 0 ? ` (${length} partial, as a detector or a check was off)` : ''}`;
}

function countChanges(results: Results): (string | number)[] {
  const { changes = [], comparisons = [], validation, tests } = results;
  const of = (kind: string): number =>
    changes.filter(({ change }) => change === kind).length +
    comparisons.filter(({ verdict }) => verdict === kind).length;
  const kinds = ['fixed', 'still-failing', 'flaky', 'slower', 'faster', 'same', 'inconclusive'];
  const { skip } = countStatuses(onSide(tests, 'patched'));
  const broken = validation?.patches.findIndex(({ status }) => status === 'fail') ?? -1;
  if (validation && changes.length > 0 && !tests.some(({ side }) => side === 'base'))
    return ['the series does not apply'];
  const [warnings, unbuilt] = validation
    ? [describeNewWarnings(validation).length, untestedFiles(validation).length]
    : [0, 0];
  return [
    `${of('broke')} broke`,
    ...kinds.map((kind) => of(kind) && `${of(kind)} ${kind.replace('-', ' ')}`),
    broken + 1 && `patch ${broken + 1} is the first that fails`,
    warnings && counted(warnings, 'new compiler warning'),
    unbuilt && `${counted(unbuilt, 'touched file')} not compiled`,
    passed(onSide(tests, 'patched')),
    skip && `${skip} skipped`,
  ];
}

/** The last line of a report: `3 passed, 1 failed`, or for a comparison `1 broke, 2 fixed, 3 passed`. */
export function summaryLine(results: Results): string {
  const { error } = countStatuses(results.tests);
  const own = results.tests.filter(({ side }) => side !== 'base');
  const { fail, skip } = countStatuses(own);
  const counts = results.changes ? countChanges(results) : [passed(own), `${fail} failed`, skip && `${skip} skipped`];
  const parts = [...counts, error && `${error} could not run`].filter(Boolean);
  const problem = runProblem(results);
  return `${parts.join(', ')}${problem ? `; ${problem.summary}` : ''}`;
}

/** The lines below a failure that give its log and the command that repeats it. */
export function followUpLines({ log, again }: TestResult, folder: string): string[] {
  return [...(log ? [`log:   ${join(folder, log)}`] : []), ...(again ? [`again: ${again}`] : [])];
}
