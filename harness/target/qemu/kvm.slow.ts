import { join } from 'node:path';
import t from 'tap';
import { packageFile } from '../../base/package-files.js';
import { assertPassed, folderWith } from '../../testing/cli.js';
import { assertHarm, assertSteps, contractSuites } from '../../testing/contract/contract.js';
import { underNestedKvm } from '../../testing/nested-kvm.js';
import { knownRaces, racesSuite } from '../../testing/races.js';

const faults = (name) => packageFile('suites/faults', `${name}.yaml`);

// This project's debug kernel, with time for a trial boot that takes a minute or more there.
const project = folderWith(t, {
  'kernrig.yaml': `{ profile: debug, patches: [${packageFile('kernel-configs/patches/mysyscall.patch')}] }`,
  'kernel-configs/debug.yaml': '{ extends: debug, slowdown: 20 }',
});

/** A run of a suite. Its first test alone builds all that the others need. */
function run(suite, ...more) {
  const args = ['run', suite, '--config', join(project, 'kernrig.yaml'), '--jobs', '1', ...more];
  return { args, rehearsal: [...args, '--shard', '1/100'] };
}

/** Runs the commands in one outer machine, and returns their outcomes under the same names. */
async function named(t, commands) {
  const outcomes = await underNestedKvm(t, Object.values(commands));
  return Object.fromEntries(Object.keys(commands).map((name, index) => [name, outcomes[index]]));
}

function assertPassedUnderKvm(t, ran, count) {
  assertPassed(t, ran);
  t.strictSame(
    ran.results.tests.map(({ status, target }) => `${status} ${target?.accel}`),
    Array(count).fill('pass kvm'),
  );
}

// The clocksource watchdog looks twice a second.
const clocks = `tests:
  - name: the clocks are steady after a restore
    steps:
      - run: cat /sys/devices/system/clocksource/clocksource0/current_clocksource
        expect: { stdout: kvm-clock }
      - run: sleep 2; dmesg
        expect: { stdout: { not: { contains: unstable } } }`;

t.test('the lean debug kernel under KVM', async (t) => {
  const suite = join(folderWith(t, { 'clocks.yaml': clocks }), 'clocks.yaml');
  const ran = await named(t, {
    first: { ...run(suite), accel: 'auto' },
    hangs: run(faults('hangs')),
    memory: { ...run(faults('memory'), '--grep', 'overflow is found as kasan'), rehearsal: false },
    sweeps: run(faults('cleanup'), '--grep', 'when an allocation fails'),
    doctor: { args: ['doctor'], rehearsal: false },
    steps: { ...run(contractSuites.steps), accel: 'auto' },
    harm: { ...run(contractSuites.harm), rehearsal: false },
  });

  await t.test('KVM is found, and remembered', async (t) => {
    t.match(ran.first.stderr, /checking whether KVM works.*using KVM.*to take its snapshot/s);
    t.match(ran.doctor.stdout, '✓ KVM has booted a guest');
    t.match(ran.steps.stderr, 'using KVM');
    t.notMatch(ran.steps.stderr, /checking|snapshot/);
  });
  await t.test('the clocks are steady', async (t) => assertPassedUnderKvm(t, ran.first, 1));
  await t.test('each kind of hang is found', async (t) => assertPassedUnderKvm(t, ran.hangs, 9));
  await t.test('KASAN reports', async (t) => assertPassedUnderKvm(t, ran.memory, 1));
  await t.test('a fault sweep finds an oops and a leak', async (t) => assertPassedUnderKvm(t, ran.sweeps, 2));
  await t.test('the contract of a target is kept', async (t) => {
    assertSteps(t, ran.steps, 'qemu');
    assertHarm(t, ran.harm, 'qemu');
  });
});

t.test("a PCI device and the host's programs work under KVM", async (t) => {
  const suite = `modules: [${packageFile('examples/edu')}]
userland: host
vm: { devices: [edu], memory: 256M }
tests:
  - name: an interrupt and DMA
    steps:
      - run: cd /sys/bus/pci/drivers/edu/0000:*; echo 10 >factorial; echo hello >message; cat factorial message
        expect: { stdout: "3628800\\nhello" }
      - run: bash -c 'declare -u word=bash; echo $word'
        expect: { stdout: BASH }`;
  const [ran] = await underNestedKvm(t, [run(join(folderWith(t, { 'edu.yaml': suite }), 'edu.yaml'))]);
  assertPassedUnderKvm(t, ran, 1);
});

t.test('schedules find races under KVM, and pass their twins', async (t) => {
  const names = ['check then use', 'a timer against the unload'];
  const folder = folderWith(t, {
    'races.yaml': racesSuite({ names }),
    'twins.yaml': racesSuite({ names, fixed: true }),
  });
  const { races, twins } = await named(t, {
    races: run(join(folder, 'races.yaml')),
    twins: { ...run(join(folder, 'twins.yaml')), rehearsal: false },
  });
  t.match(
    races.results.tests,
    names.map((name) => ({
      ...{ name, status: 'fail', target: { accel: 'kvm' } },
      findings: [{ kind: knownRaces[name].kind, schedule: { order: String } }],
    })),
  );
  assertPassedUnderKvm(t, twins, names.length);
});
