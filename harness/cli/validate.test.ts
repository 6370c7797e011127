import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { planted, plantedSuite, validatePlanted } from '../testing/planted-patches.js';

// Each different series costs a link of the kernel, so one carries several faults. validate.slow.ts has them one by one.
const faults = ['warning.patch', 'wrong.patch', 'slower.patch', 'panicOnRequest.patch'];

const more = `${plantedSuite}  - name: lists Minix
    steps: [{ run: cat /proc/execdomains, expect: { stdout: { contains: Minix } } }]
  - name: never passes
    steps: [run: false]
  - name: fails its second run
    steps: [{ run: true, expect: { stdout: { verify: ./second.mjs } } }]
`;
const second = 'let calls = 0;\nexport default () => ++calls !== 2 || "the second";\n';

t.test('a series is blamed for the difference, and for no more', async (t) => {
  const run = await validatePlanted(t, faults, { 'suite.yaml': more, 'second.mjs': second });
  const { tests, changes, comparisons, validation } = run.results;
  const file = (name) => readFileSync(join(run.out, name), 'utf8');
  t.equal(run.exitCode, 1, run.stderr);
  t.strictSame(run.changes, [
    'lists Linux: broke',
    'takes an odd personality: broke',
    'lists Minix: fixed',
    'never passes: still-failing',
    'fails its second run: flaky',
  ]);
  t.strictSame(
    changes[0].runs,
    { base: Array(4).fill('pass'), patched: Array(4).fill('fail') },
    'both sides ran again',
  );
  t.match(changes[1].newFindings, [/^WARNING in \w+_personality$/]);
  t.strictSame(
    tests.map(({ side }) => side),
    Array(6).fill(['base', 'patched']).flat(),
  );
  t.match(comparisons, [{ name: 'the call', clock: 'instructions', verdict: 'slower' }]);
  t.match(validation.builds, [{ profile: 'preempt', warnings: { length: 0 }, uncompiled: { length: 0 } }]);
  const [{ text, image, functions }] = validation.builds;
  t.ok(text.base > 1e6 && image.base > 1e6 && functions.length < 6, 'sizes');
  t.ok(functions.some(({ name, base, patched }) => name === 'proc_execdomains_init' && patched > base));
  t.match(file('junit.xml'), /<testsuites name="kernrig" tests="6" failures="2" errors="0" skipped="2"/);
  for (const report of [run.stdout, file('verdict.txt'), file('verdict.md')])
    t.match(report, /Broke.*Minix.*New findings.*Flaky.*Fixed.*Still failing.*slower.*bzImage.*Machine: QEMU/s);
  t.match(tests[1].again, / --patch out\/applied\/0004.patch /);
});

t.test('a finding that comes and goes, and a reboot in place of a wrong answer, are laid on the series', async (t) => {
  // The sides take turns, so the fourth call ends the second run with the series before it can warn.
  const files = {
    'fourth.mjs': 'let calls = 0;\nexport default () => ++calls !== 4 || "the fourth";\n',
    'suite.yaml': `programs: [./personality.c]
tests:
  - name: warns at times
    steps: [{ run: true, expect: { stdout: { verify: ./fourth.mjs } } }, run: personality 0x1234]
  - name: reboots
    steps: [run: "if grep -q Minix /proc/execdomains; then reboot -f; fi; false"]
`,
  };
  const { exitCode, results } = await validatePlanted(t, faults, files);
  t.equal(exitCode, 1);
  t.match(results.changes, [
    { change: 'broke', reason: 'it has a new finding in 5 of 6 runs, and the base in none of 6' },
    { change: 'broke', reason: 'it failed before, but now it stops or reboots the machine' },
  ]);
});

t.test(
  'each command line has its own verdict: a panic at boot, and a slowdown that fails only if asked to',
  async (t) => {
    const args = [...faults, '--grep', 'the call'];
    const run = await validatePlanted(t, [...args, '--cmdline', '', '--cmdline', 'planted.panic', '--reporter', 'tap']);
    t.equal(run.exitCode, 1);
    t.match(run.results.changes, {
      length: 1,
      0: {
        cell: { cmdline: 'planted.panic' },
        change: 'broke',
        newFindings: [/^panic: planted/],
        runs: { patched: ['fail', 'fail'] },
      },
    });
    t.match(run.stdout, /^ok 1 .*\nnot ok 2 .*did not boot.*^1\.\.2$/ms);
    t.equal(run.results.validation.builds.length, 1, 'on one pair of kernels');
    t.equal((await validatePlanted(t, args)).exitCode, 0);
    t.equal((await validatePlanted(t, [...args, '--fail-on', 'slower'])).exitCode, 1);
    // Busybox prints its usage and ends, which a kernel does not survive of its init.
    const unbootable = await validatePlanted(t, [...args, '--cmdline', 'rdinit=/bin/busybox']);
    t.match(unbootable, { exitCode: 3, stderr: /the base does not boot/ });
  },
);

t.test('a compile error breaks the tests, and checkpatch still gives its advice', async (t) => {
  const files = { 'unbuildable.patch': planted.unbuildable.replace('old += no', 'old+=no') };
  const run = await validatePlanted(t, ['unbuildable.patch', '--grep', 'lists', '--each'], files);
  t.match(run, {
    exitCode: 1,
    changes: ['lists Linux: broke'],
    stdout: /kernel\/exec_domain.c:\d+:\d+: error: .no_such_variable/,
  });
  t.match(run.results.validation.patches, [
    { status: 'fail', checkpatch: [{ type: 'SPACING', file: 'kernel/exec_domain.c' }] },
  ]);
});
