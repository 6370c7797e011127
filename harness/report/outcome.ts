import { counted } from '../base/counted.js';
import { asBlamed } from '../results/compare/blamed.js';
import { testKey } from '../results/compare/changes.js';
import { objectionTo } from '../results/exit-code.js';
import { isPartialPass } from '../results/notes.js';
import { countStatuses, type Results, type TestResult } from '../results/results.js';
import { untestedFiles } from '../results/validation.js';
import { newWarnings } from './verdict-figures.js';

/** Whether a test's status is one that fails a run. */
export const failed = ({ status }: TestResult): boolean => status === 'fail' || status === 'error';

/** Whether results hold two sides, as those of `validate` and of `report --base` do. */
export const hasSides = ({ tests }: Results): boolean => tests.some(({ side }) => side);

/** The results that fail a run. Of two sides, that is what the later one is to blame for, and what could not run. */
export function culpable(results: Results): TestResult[] {
  if (!hasSides(results)) return results.tests.filter(failed);
  const blamed = new Set(
    asBlamed(results)
      .tests.filter(({ status }) => status === 'fail')
      .map(testKey),
  );
  return results.tests.filter(
    (test) => test.status === 'error' || (test.side === 'patched' && blamed.has(testKey(test))),
  );
}

/** `3 passed`, and how many of those passes are partial. */
function passed(tests: TestResult[]): string {
  const { length } = tests.filter(isPartialPass);
  return `${countStatuses(tests).pass} passed${length > 0 ? ` (${length} partial, as a detector or a check was off)` : ''}`;
}

function countChanges(results: Results): (string | number)[] {
  const { changes = [], comparisons = [], validation, tests } = results;
  const of = (kind: string): number =>
    changes.filter(({ change }) => change === kind).length +
    comparisons.filter(({ verdict }) => verdict === kind).length;
  const some = (count: number, what: string): string | 0 => count && `${count} ${what}`;
  const { skip } = countStatuses(tests.filter(({ side }) => side === 'patched'));
  const broken = validation?.patches.findIndex(({ status }) => status === 'fail') ?? -1;
  if (validation && changes.length > 0 && !tests.some(({ side }) => side === 'base'))
    return ['the series does not apply'];
  const [warnings, unbuilt] = validation ? [newWarnings(validation).length, untestedFiles(validation).length] : [0, 0];
  return [
    `${of('broke')} broke`,
    some(of('fixed'), 'fixed'),
    some(of('still-failing'), 'still failing'),
    some(of('flaky'), 'flaky'),
    some(of('slower'), 'slower'),
    some(of('faster'), 'faster'),
    some(of('same'), 'same'),
    some(of('inconclusive'), 'inconclusive'),
    broken + 1 && `patch ${broken + 1} is the first that fails`,
    warnings && counted(warnings, 'new compiler warning'),
    unbuilt && `${counted(unbuilt, 'touched file')} not compiled`,
    passed(tests.filter(({ side }) => side === 'patched')),
    some(skip, 'skipped'),
  ];
}

/** The closing line: `3 passed, 1 failed`, or of two sides `1 broke, 2 fixed, 3 passed`. */
export function summary(results: Results): string {
  const { error } = countStatuses(results.tests);
  const own = results.tests.filter(({ side }) => side !== 'base');
  const { fail, skip } = countStatuses(own);
  const counts = results.changes ? countChanges(results) : [passed(own), `${fail} failed`, skip && `${skip} skipped`];
  const parts = [...counts, error && `${error} could not run`].filter(Boolean);
  const objection = objectionTo(results);
  return `${parts.join(', ')}${objection ? `; ${objection.gist}` : ''}`;
}
