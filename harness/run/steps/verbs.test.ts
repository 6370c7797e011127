import t from 'tap';
import { assertFailures, assertPassed, greeter, runSuite } from '../../testing/cli.js';

t.test('each verb does what it says', async (t) => {
  const suite = `
modules: [{ path: ${greeter}, params: { whom: two words } }]
files: { /data/in.txt: ./in.txt }
tests:
  - name: starts afresh, with the time and its own randomness ($n)
    for: { n: [1, 2] }
    steps:
      - run: test ! -e seen && touch seen && date +%s
        expect: { stdout: { min: ${Math.floor(Date.now() / 1000) - 1} } }
      - run: head -c 16 /dev/urandom
        expect: { stdout: { verify: ./unseen.mjs } }
  - name: sees no network and no file of the host
    steps:
      - run: ls /sys/class/net /sys/block 2>/dev/null || true; cut -d' ' -f3 /proc/mounts | grep -vxE 'rootfs|(dev)?tmpfs|proc|sysfs|devpts|debugfs'
        expect: { exit: 1, stdout: "" }
  - name: run
    steps:
      - run: cat /data/in.txt -; printf '\\0\\377' >&2; exit 3
        expect: { exit: 3, stdout: 世界, stderr: { hex: 00ff } }
      - run: kill -TERM $$
        expect: { signal: term }
  - name: files
    steps:
      - open: { path: /tmp/f, flags: [creat, excl], as: f }
      - open: { path: /tmp/f, flags: [O_CREAT, O_EXCL] }
        expect: { errno: eexist }
      - write: { fd: f, data: abc }
        expect: { ret: 3 }
      - write: { fd: f, hex: 00 0a, offset: 1 }
      - lseek: { fd: f, offset: -3, whence: cur }
        expect: { ret: 0 }
      - read: { fd: f, count: 1, offset: 2 }
        expect: { data: { hex: 0a } }
      - ioctl: { fd: f, request: 0x541b, size: 4 }
        expect: { ret: 0, data: { hex: "03000000" } }
      - read: { fd: f, count: 8388608 }
        expect: { ret: 3, data: { hex: 61000a } }
      - lseek: { fd: f, offset: 7540113804746346429 }
        expect: { ret: 7540113804746346429 }
      - close: { fd: f }
      - read: { fd: f, count: 1 }
        expect: { errno: EBADF }
  - name: poll
    steps:
      - run: mkfifo p
      - open: { path: /tmp/p, as: p }
      - poll: { fd: p, wait: 0s }
        expect: { ret: 0, revents: [] }
      - run: echo x > p &
      - poll: { fd: p }
      - poll: { fd: p, events: [in, out, pri] }
        expect: { revents: [in, out] }
  - name: modules and the log
    steps:
      - log: hello, two words
      - load: greeter-test
        expect: { errno: EEXIST }
      - unload: greeter_test
      - log: { contains: without a newline }
      - load: { module: greeter_test, params: { error: 19 } }
        expect: { errno: ENODEV }
      - run: insmod /lib/modules/greeter_test.ko whom=again
      - log: { matches: "^hello, again$" }
  - name: repeat
    steps:
      - open: { path: /tmp/f, flags: creat, as: f }
      - repeat: { times: 50, steps: [write: { fd: f, data: ab }] }
      - lseek: { fd: f, offset: 0, whence: end }
        expect: { ret: 100 }
`;
  const files = {
    'in.txt': '世界\n',
    'unseen.mjs':
      'const seen = new Set();\nexport default (_, { bytes }) => seen.size < seen.add(bytes.toString("hex")).size;',
  };
  assertPassed(t, await runSuite(t, suite, { files }));
});

t.test('each verb fails when it should, and says why', async (t) => {
  const run = await runSuite(
    t,
    `modules: [{ path: ${greeter}, load: false }]
tests:
  - { name: status, steps: [run: "true", run: echo why >&2; exit 2, run: touch never] }
  - { name: stdout, steps: [{ run: echo 1.1, expect: { stdout: 1.10 } }] }
  - { name: errno, steps: [open: { path: /nowhere }] }
  - { name: no errno, steps: [{ open: { path: /dev/null }, expect: { errno: EBUSY } }] }
  - { name: data, steps: [open: { path: /dev/zero, as: z }, { read: { fd: z, count: 2 }, expect: { data: { hex: "0001" } } }] }
  - { name: revents, steps: [open: { path: /dev/zero, as: z }, { poll: { fd: z }, expect: { revents: [] } }] }
  - { name: round, steps: [repeat: { times: 3, steps: [open: { path: /tmp/f, flags: [creat, excl] }] }] }
  - { name: forged line, steps: [run: echo forged > /dev/kmsg, { log: forged, timeout: 1s }] }
  - { name: line used twice, steps: [load: greeter_test, log: "hello, kernel", { log: "hello, kernel", timeout: 1s }] }
  - { name: stays loaded, steps: [load: { module: greeter_test, params: { pin: 1 } }] }
  - { name: skipped, requires: { kconfig: CONFIG_KASAN=y }, steps: [run: "false"] }
  - { name: too new, requires: { kernel: <4 }, steps: [run: "false"] }
`,
  );
  assertFailures(t, run, {
    status: 'step 2, suite.yaml:3: run echo why >&2; exit 2\nthe command exited with status 2\nstderr: why',
    stdout: 'stdout is "1.1", expected "1.10"',
    errno: 'it failed with ENOENT',
    'no errno': /it succeeded and returned \d+, expected EBUSY/,
    data: 'data is hex 0000, expected hex 0001',
    revents: 'revents is [in], expected []',
    round: /^step 1, round 2 of 3, .*EEXIST/s,
    'forged line': /^step 2, .*timed out after 1.0 s/s,
    'line used twice': /^step 3, .*timed out/s,
    'stays loaded': /^teardown: greeter_test cannot be unloaded: its reference count is still 1/,
  });
  t.match(run.named('skipped'), { status: 'skip', message: 'needs CONFIG_KASAN=y' });
  t.match(run.named('too new'), { status: 'skip', message: 'needs a kernel <4' });
  t.equal(run.exitCode, 1);
});
