import t from 'tap';
import { result, resultsOf, storedRuns } from '../../testing/sample-results.js';
import { readRuns } from './stored.js';

const reopened = (t, results) => readRuns([storedRuns(t, { run: results })])[0].results;

t.test('the keys and kinds of a later release are kept', async (t) => {
  const later = { later: [1] };
  const fault = { series: 'later', nth: 1, ...later };
  const test = result('a', 'fail', {
    ...later,
    cell: { kernel: 'v7.0', ...later },
    target: { name: 'qemu', accel: 'later', virtual: true, ...later },
    failures: [{ kind: 'later', phase: 'later', text: 'no', fault, ...later }],
    codedNotes: [{ code: 'later', text: 'so', ...later }],
    findings: [
      {
        kind: 'later',
        title: 't',
        report: '',
        stack: [{ function: 'f', ...later }],
        step: 'later',
        excused: 'later',
        count: 1,
        fault,
        ...later,
      },
    ],
  });
  const results = JSON.parse(JSON.stringify(resultsOf([test], later)));
  t.strictSame(reopened(t, results), results);
});

t.test('a value of the wrong type is refused by its path', async (t) => {
  const results = resultsOf([result('a', 'fail', { failures: [{ kind: 1, text: 'no' }] })]);
  t.throws(() => reopened(t, results), /tests\[0\].failures\[0\].kind: .*expected string/);
});
