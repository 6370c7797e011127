import t from 'tap';
import { packageFile } from '../../base/package-files.js';
import { result, resultsOf, storedRuns } from '../../testing/sample-results.js';
import { changesBetween } from '../compare/changes.js';
import { failureLines } from '../failures.js';
import { readRuns } from './stored.js';

const warning = { kind: 'warning', title: 'WARNING in f', report: '', file: 'm.c', line: 7, step: 2, stack: [] };

function reopened(t, message, more = {}) {
  const folder = storedRuns(t, { old: resultsOf([result('a', 'fail', { message, ...more })]) });
  return readRuns([folder])[0].results.tests[0];
}

t.test('the failures of stored files say what their messages say', async (t) => {
  const tests = readRuns([packageFile('harness/results/fixtures')]).flatMap(({ results }) => results.tests);
  const failed = tests.filter(({ status }) => status === 'fail');
  t.equal(failed.length, 3);
  for (const { failures, message } of failed) t.equal(failureLines(failures).join('\n'), message);
});

t.test('each wording of release 0.1.0 becomes data', async (t) => {
  const cases = {
    'step 3, thread a, round 2 of 9, s.yaml:12: run x, y\nthe command exited with status 1\nstderr: no': [
      { kind: 'answer', phase: 3, within: ['thread a', 'round 2 of 9'], step: { name: 'run x, y', line: 12 } },
    ],
    'setup: cannot load m: EINVAL\nkernel: no': [{ kind: 'load', phase: 'setup', detail: ['kernel: no'] }],
    'teardown, unload the modules\ntimed out after 3 s: rmmod spins': [{ kind: 'hang', phase: 'teardown' }],
    'in the order a,b:\nstep 2, s.yaml:4: read\nthe guest rebooted\nWARNING in f at m.c:7 (step 2)': [
      { kind: 'stop', phase: 2, variant: 'a,b' },
      { kind: 'finding', finding: 0 },
    ],
    'the expected finding { kind: kasan } did not appear': [{ kind: 'missing-finding' }],
  };
  for (const [message, expected] of Object.entries(cases)) {
    const { failures } = reopened(t, message, { findings: [warning] });
    t.has(failures, expected, message.split('\n')[0]);
    t.equal(failureLines(failures).join('\n'), message);
  }
});

t.test('a stored run is compared with one of today', async (t) => {
  const old = reopened(t, 'step 2, s.yaml:5: run x\nthe command exited with status 1');
  const at = (phase) => result('a', 'fail', { failures: [{ kind: 'answer', phase, text: 'no' }] });
  t.equal(changesBetween([old], [at(1)])[0].change, 'broke');
  t.equal(changesBetween([old], [at(2)])[0].change, 'still-failing');
});
