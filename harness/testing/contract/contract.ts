import { packageFile } from '../../base/package-files.js';
import { assertFailures } from '../cli.js';

/** The suites that must give the same results on every target. Each test of `harm` makes a runner reboot. */
export const contractSuites = {
  steps: packageFile('harness/testing/contract/steps.yaml'),
  harm: packageFile('harness/testing/contract/harm.yaml'),
};

function assertStatuses(t, { results, exitCode, stderr }, target, count) {
  t.equal(results?.tests.length, count, 'every test has a result', { stderr });
  for (const { name, status, message, target: ranOn } of results.tests) {
    t.equal(status, name.startsWith('fails') ? 'fail' : 'pass', name, { why: message });
    t.match(ranOn, { name: target, virtual: true });
  }
  t.equal(exitCode, 1, 'exit 1', { stderr });
}

export function assertSteps(t, run, target) {
  assertStatuses(t, run, target, 9);
  assertFailures(t, run, {
    'fails on a wrong answer': /ret is 3, expected 2/,
    'fails when it is too slow': /timed out after 2.0 s: it could be killed/,
  });
  t.strictSame(
    run.results.tests.flatMap(({ findings }) => findings.map(({ kind }) => kind)),
    ['program-crash'],
  );
  t.match(run.named('samples are taken').metrics, [{ samples: [1, 2, 3, 1, 2, 3], clock: 'wall', rehearsal: true }]);
}

export function assertHarm(t, run, target) {
  assertStatuses(t, run, target, 3);
  const panicked = run.named('fails on a panic');
  t.match(panicked, { findings: [{ kind: 'panic', step: 4 }], metrics: [{ samples: [7] }] });
  // Without CONFIG_BUG, as in the timing profile, a panic prints no stack.
  if (panicked.detectors.includes('warning')) t.match(panicked.findings[0].file, /fault_crash\.c$/);
}
