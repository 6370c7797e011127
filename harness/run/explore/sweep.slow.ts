import t from 'tap';
import { packageFile } from '../../base/package-files.js';
import { runSuite } from '../../testing/cli.js';

const suite = `profile: debug
modules: [{ path: ${packageFile('harness/testing/fickle')}, params: { spin: 1 } }]
tests:
  - name: spins when it gets no memory
    faults: { direct: 1 }
    steps: [{ run: echo >/sys/module/fickle/parameters/poke, timeout: 10s }]`;

// arm64 has no NMI, so its CPUs are looked at from outside.
for (const arch of ['x86_64', 'arm64'])
  t.test(`a hang in a fault sweep is a finding on ${arch}`, async (t) => {
    const run = await runSuite(t, suite, { args: ['--arch', arch] });
    t.equal(run.exitCode, 1, 'the module is at fault', { stderr: run.stderr });
    t.match(run.results.tests[0].findings, [{ kind: 'hang', file: 'fickle.c', fault: { nth: 1 } }]);
  });
