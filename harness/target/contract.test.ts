import t from 'tap';
import { runPaths } from '../testing/cli.js';
import { assertHarm, assertSteps, contractSuites } from '../testing/contract/contract.js';

// metal/*.slow.ts hold a runner to the same.
t.test('QEMU runs the steps of the contract', async (t) => {
  assertSteps(t, await runPaths(t, [contractSuites.steps]), 'qemu');
});

t.test('QEMU finds the harm of the contract', async (t) => {
  assertHarm(t, await runPaths(t, [contractSuites.harm]), 'qemu');
});
