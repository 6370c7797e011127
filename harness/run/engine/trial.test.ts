import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { packageFile } from '../../base/package-files.js';
import { assertFailures, assertPassed, greeter, runSuite } from '../../testing/cli.js';

const warn = (text) => `run: echo ${text} > /sys/module/greeter_test/parameters/warn`;
const wipeAgentsStack =
  'top=$(grep stack /proc/1/maps | cut -d- -f2 | cut -c-12); dd if=/dev/zero of=/proc/1/mem bs=4096 seek=$((0x$top / 4096 - 8)) count=8 conv=notrunc';
const crash = 'run: echo c > /proc/sysrq-trigger';

t.test('silence and death are never a pass', async (t) => {
  const run = await runSuite(
    t,
    `vm: { memory: 128M }
tests:
  - { name: signal, steps: [run: kill -SEGV $$] }
  - { name: signal for any failure, steps: [{ run: kill -SEGV $$, expect: { exit: { min: 0 } } }] }
  - { name: signal behind the shell, steps: [{ run: "sh -c 'kill -SEGV $$'; exit", expect: { exit: { min: 1 } } }] }
  - { name: worker, steps: [run: kill -9 $PPID] }
  - { name: agent, steps: [run: '${wipeAgentsStack}'] }
  - { name: reboot, steps: [run: reboot -f] }
  - { name: power, steps: [run: poweroff -f] }
  - { name: halt, steps: [run: halt -f] }
  - { name: memory, steps: [run: tail /dev/zero || true] }
  - { name: slow, timeout: 1s, steps: [run: echo started; sleep 600] }
  - { name: tainted, steps: [run: echo 512 > /proc/sys/kernel/tainted] }
  - { name: allowed panic, findings: { allow: [kind: panic] }, steps: [${crash}] }
  - { name: steps after a panic, findings: { expect: [kind: panic] }, steps: [${crash}, run: "true"] }
  - { name: forged panic, findings: { expect: [kind: panic] }, steps: [run: "echo '<0>Kernel panic - not syncing: x' | tee /dev/kmsg /dev/console; reboot -f"] }
  - { name: expected panic, findings: { expect: [kind: panic] }, steps: [${crash}] }
`,
  );
  assertFailures(t, run, {
    signal: 'killed by SIGSEGV',
    'signal for any failure': 'killed by SIGSEGV',
    'signal behind the shell': 'death by SIGSEGV',
    worker: "the agent's process that runs the steps was killed by SIGKILL",
    agent: /kill init/,
    reboot: 'the guest rebooted',
    power: 'the guest powered off',
    halt: 'the guest powered off',
    memory: /out of memory/i,
    slow: /^step 1, .*timed out after 1.0 s: it could be killed/s,
    tainted: 'tainted by a warning',
    'allowed panic': /^step 1/,
    'steps after a panic': /^step 1/,
    'forged panic': 'the guest rebooted',
  });
  t.strictSame(run.named('slow').findings, [], 'a slow command is no hang');
  t.match(run.named('expected panic'), { status: 'pass', findings: [{ kind: 'panic', step: 1, excused: 'expected' }] });
  t.equal(run.exitCode, 1);
});

t.test('findings fail a test unless its spec names them', async (t) => {
  const run = await runSuite(
    t,
    `modules: [${greeter}]
tests:
  - { name: unnamed, steps: [run: "true", ${warn('a')}, run: "true"] }
  - { name: repeats, findings: { expect: [{ kind: warning, file: greeter.c, source: WARN }] }, steps: [${warn('a')}, ${warn('b')}] }
  - { name: one of two, findings: { allow: [matches: "warn: a"] }, steps: [${warn('a')}, ${warn('b')}] }
  - { name: absent, findings: { expect: [kind: oops] }, steps: [run: "true"] }
  - { name: bystander, findings: { allow: [matches: Modules linked in] }, steps: [${warn('a')}] }
  - { name: text, steps: [run: "mknod console c 5 1; echo 'BUG: KASAN: use-after-free in x+0x1/0x2' | tee /dev/kmsg console /dev/stderr"] }
`,
  );
  const line =
    readFileSync(join(greeter, 'greeter.c'), 'utf8')
      .split('\n')
      .findIndex((text) => text.includes('WARN(')) + 1;
  t.match(run.named('unnamed'), {
    status: 'fail',
    findings: [{ kind: 'warning', step: 2, file: /^greeter.c$/, line, source: /WARN\(1/ }],
  });
  assertFailures(t, run, {
    'one of two': /\(step 2\)$/,
    absent: 'the expected finding { kind: oops } did not appear',
    bystander: /WARNING/,
  });
  t.match(run.named('repeats'), { status: 'pass' });
  t.has(run.named('text'), { status: 'pass', findings: { length: 0 } });
  t.match(
    readFileSync(join(run.out, run.named('unnamed').log), 'utf8'),
    /^# suite.yaml:3: run echo a.*\n(.*\n)*.*told to warn: a/m,
  );
});

t.test('a gap in the log is an error', async (t) => {
  const run = await runSuite(
    t,
    `vm: { cpus: 1 }\nmodules: [{ path: ${greeter}, params: { flood: 20000 } }]\ntests: [{ name: t, steps: [run: "true"] }]`,
  );
  t.match(run, { exitCode: 3, results: { tests: [{ status: 'error', message: /gap of \d+ records/ }] } });
});

t.test('a module that does not load fails the test before its steps', async (t) => {
  const run = await runSuite(
    t,
    `modules: [{ path: ${greeter}, params: { error: 12 } }]\ntests: [{ name: t, steps: [run: "true"] }]`,
  );
  assertFailures(t, run, { t: 'setup: cannot load greeter_test: ENOMEM\nkernel: hello, kernel' });
});

t.test('neither a flood of output nor a daemon holds up the run or fills the host', async (t) => {
  const files = {
    // It lends the pipe its pages, since emulation takes a minute to copy a gigabyte.
    'flood.c': `#define _GNU_SOURCE
#include <fcntl.h>
static char zeros[1 << 20];
int main(void) {
  fcntl(1, F_SETPIPE_SZ, sizeof(zeros));
  for (long left = 1L << 30, sent; left > 0; left -= sent)
    if ((sent = vmsplice(1, &(struct iovec){ zeros, left < sizeof(zeros) ? left : sizeof(zeros) }, 1, 0)) < 0) return 1;
}`,
    'memory.mjs': 'export default () => process.resourceUsage().maxRSS < 400_000 || "kernrig took too much memory";',
  };
  const run = await runSuite(
    t,
    `programs: [flood.c]
tests:
  - name: flood
    timeout: 10m
    steps: [run: flood, { run: "true", expect: { stdout: { verify: ./memory.mjs } } }]
  - name: daemon
    steps:
      - { run: "(until [ -e go ]; do sleep 0.1; done; head -c 200000 /dev/zero; touch done; sleep 600) & echo started", expect: { stdout: started } }
      - run: touch go; until [ -e done ]; do sleep 0.1; done
`,
    { files },
  );
  assertPassed(t, run);
  t.strictSame(run.named('flood').notes, ['the stdout of step 1 was cut after 8388608 of 1073741824 bytes']);
  t.match(readFileSync(join(run.out, run.named('flood').log), 'utf8'), '[cut: 1073741824 bytes in all]');
});

t.test('a crash that is expected of the unload excuses no step before it', async (t) => {
  const run = await runSuite(
    t,
    `modules: [{ path: ${packageFile('harness/testing/fickle')}, params: { crash_at_exit: 1 } }]
findings: { expect: [kind: bug] }
tests:
  - { name: answers, steps: [run: "true"] }
  - { name: waits, steps: [{ run: sleep 600, timeout: 1s }] }`,
  );
  t.match(run.results.tests, [{ status: 'pass' }, { status: 'fail', message: /^step 1.*\ntimed out/ }]);
});

t.test('an oracle that ends the process does not end it well', async (t) => {
  const files = { 'quit.mjs': 'export default () => process.exit(0);' };
  const suite = 'tests: [{ name: t, steps: [{ run: "true", expect: { stdout: { verify: ./quit.mjs } } }] }]';
  t.match(await runSuite(t, suite, { files }), { exitCode: 2, stderr: /called process.exit/ });
});
