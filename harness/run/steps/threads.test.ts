import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { assertFailures, assertPassed, runPaths, runSuite } from '../../testing/cli.js';

const fifos = 'run: mkfifo p q, open: { path: /tmp/p, as: p }, open: { path: /tmp/q, as: q }';

t.test('parallel', async (t) => {
  const run = await runSuite(
    t,
    `tests:
  - name: threads run at once, and share descriptors
    steps: [${fifos}, repeat: { times: 2, steps: [parallel: {
      a: [repeat: { times: 100, steps: [write: { fd: p, data: x }, read: { fd: q, count: 1 }] }, open: { path: /dev/null, as: late }],
      b: [repeat: { times: 100, steps: [read: { fd: p, count: 1 }, write: { fd: q, data: y }] }] }] }, close: { fd: late }]
  - name: a process has its own, and a thread can be pinned
    steps:
      - open: { path: /dev/zero, as: z }
      - parallel:
          a: { process: true, steps: [close: { fd: z }] }
          b: { cpu: 1, steps: [{ run: grep Cpus_allowed_list /proc/self/status, expect: { stdout: { matches: '\\s1$' } } }] }
      - read: { fd: z, count: 1 }
  - name: a process has closed all that it opened when the step ends
    steps:
      - run: mkfifo p
      - open: { path: /tmp/p, flags: [rdonly, nonblock], as: p }
      - repeat: { times: 20, steps: [
          parallel: { a: { process: true, steps: [open: { path: /tmp/p, flags: wronly }] }, b: [poll: { fd: p, wait: 1ms }] },
          { read: { fd: p, count: 1 }, expect: { ret: 0 } }] }
  - name: one fails while another waits
    steps: [${fifos}, parallel: { a: [read: { fd: p, count: 1 }], b: [open: { path: /nowhere }] }]
  - name: a process is killed
    steps: [parallel: { a: { process: true, steps: [run: kill -9 $PPID] }, b: [run: "true"] }]
`,
  );
  t.match(run.results.tests.slice(0, 3), Array(3).fill({ status: 'pass' }));
  assertFailures(t, run, {
    'one fails while another waits': /^step 4, thread b, .*ENOENT/s,
    'a process is killed': /killed by SIGKILL/,
  });
});

t.test('a call with a timeout is sent ahead too, and its time starts with its turn', async (t) => {
  const run = await runSuite(
    t,
    `tests:
  - name: waits its turn
    steps: [${fifos}, parallel: {
      a: [read: { fd: p, count: 1 }, { write: { fd: q, data: x }, timeout: 5s }],
      b: [run: sleep 6, write: { fd: p, data: x }] }]
  - name: never returns
    steps: [${fifos}, parallel: {
      a: [write: { fd: q, data: x }, { read: { fd: p, count: 1 }, timeout: 1s }],
      b: [read: { fd: q, count: 1 }] }]
`,
  );
  const { status, log } = run.named('waits its turn');
  t.equal(status, 'pass');
  t.match(readFileSync(join(run.out, log), 'utf8'), /a: [^\n]*write 1 byte to q\n.*read 1 byte from p: returned 1/s);
  assertFailures(t, run, { 'never returns': /timed out after 1(\.0)? s/ });
});

const race = (expectation) => `tests:
  - name: race
    steps:
      - open: { path: /tmp/f, flags: creat, as: f }
      - write: { fd: f, data: a-b- }
      - interleave:
          a: [lseek: { fd: f, offset: 0 }, { read: { fd: f, count: 1 }, expect: { data: a } }]
          b: [lseek: { fd: f, offset: 2 }, { read: { fd: f, count: 1 }, expect: { data: b } }]
        ${expectation}
`;

t.test('interleave counts the orders that fail, shows one, and replays it', async (t) => {
  assertPassed(t, await runSuite(t, race('expect: { failing: 4 }')));
  const run = await runSuite(t, race(''));
  const table = `
    | a                  | b            |
  1 | lseek f to 0       |              | ok
  2 |                    | lseek f to 2 | ok
  3 | read 1 byte from f |              | data is "b", expected "a"`;
  assertFailures(t, run, { race: /^4 of 6 orders fail.*\nthe first is a,b,a,b/ });
  t.match(run.named('race'), { message: table, again: '--grep race --order a,b,a,b' });

  const replay = (order) => runPaths(t, ['suite.yaml'], ['--order', order], { cwd: run.cwd });
  assertFailures(t, await replay('a,b,a,b'), { race: table });
  assertPassed(t, await replay('b,b,a,a'));
  t.match(await replay('a,b'), { exitCode: 2, stderr: /as in a,a,b,b/ });
});

t.test('interleave goes on past a step that blocks, and waits for one that only sleeps', async (t) => {
  const run = await runSuite(
    t,
    `tests:
  - name: handshake
    steps: [${fifos}, interleave: {
      a: [{ read: { fd: p, count: 1 }, expect: { data: x } }, write: { fd: q, data: y }],
      b: [write: { fd: p, data: x }, { run: head -c 1 q, expect: { stdout: y } }] }]
  - name: a later step judges each order
    steps:
      - interleave: { a: [run: sleep 0.6; echo -n a >> f], b: [run: echo -n b >> f] }
        expect: { failing: 1 }
      - { run: cat f, expect: { stdout: ab } }
  - name: each waits for the other
    steps: [${fifos}, { interleave: { a: [read: { fd: p, count: 1 }], b: [read: { fd: q, count: 1 }] }, expect: { failing: 2 }, timeout: 2s }]
`,
  );
  t.match(run.results.tests.slice(0, 2), [{ status: 'pass' }, { status: 'pass' }]);
  assertFailures(t, run, {
    'each waits for the other': /^in the order a,b:\nstep 4, .*read 1 byte from p\n.*timed out/s,
  });
});

t.test('a thread that cannot start is no failing order', async (t) => {
  const run = await runSuite(
    t,
    `tests:
  - name: t
    steps:
      - run: echo 0 >/sys/devices/system/cpu/cpu1/online
      - { interleave: { a: { cpu: 1, steps: [run: "true"] }, b: [run: "true"] }, expect: { failing: 2 } }`,
  );
  t.match(run.named('t'), { status: 'error', message: /cannot pin thread a to CPU 1/ });
});
