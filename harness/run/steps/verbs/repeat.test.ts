import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { assertFailures, runSuite } from '../../../testing/cli.js';

t.test('the agent makes every call of a repeat, and none after one that fails', async (t) => {
  const run = await runSuite(
    t,
    `profile: preempt
collect: /tmp/out
tests:
  - name: counts
    steps:
      - &out { open: { path: /tmp/out, flags: [creat, append], as: out } }
      - repeat: { times: 20000, steps: [write: { fd: out, data: x }] }
      - repeat:
          times: 100
          steps:
            - open: { path: /tmp/out, flags: append, as: again }
            - repeat: { times: 7, steps: [write: { fd: again, data: x }] }
            - { lseek: { fd: again, offset: 0, whence: end }, expect: { ret: { matches: '^2' } } }
            - close: { fd: again }
      - parallel:
          a: [&many { repeat: { times: 3000, steps: [write: { fd: out, data: x }] } }]
          b: [*many]
  - name: ret
    steps:
      - *out
      - repeat:
          times: 5000
          steps: [write: { fd: out, data: x }, { lseek: { fd: out, offset: 0, whence: end }, expect: { ret: { max: 776 } } }]
  - name: data
    steps:
      - *out
      - run: (yes a | head -n 300; yes b | head -n 300) >in
      - open: { path: /tmp/in, as: in }
      - repeat:
          times: 200
          steps:
            - repeat: { times: 7, steps: [{ read: { fd: in, count: 2 }, expect: { data: a } }, write: { fd: out, data: x }] }
  - name: errno
    steps:
      - *out
      - run: mkfifo p
      - open: { path: /tmp/p, flags: nonblock, as: p }
      - repeat: { times: 99, steps: [write: { fd: p, data: x, count: 4096 }, write: { fd: out, data: x }] }
  - name: oracle
    steps:
      - *out
      - repeat: { times: 9, steps: [{ write: { fd: out, data: x }, expect: { ret: { verify: ./four.mjs } } }] }
  - name: blocks
    steps:
      - *out
      - run: mkfifo p
      - open: { path: /tmp/p, as: p }
      - { repeat: { times: 99, steps: [write: { fd: p, data: x, count: 4096 }] }, timeout: 2s }
`,
    { files: { 'four.mjs': 'let seen = 0;\nexport default () => ++seen < 5;' } },
  );
  t.equal(run.named('counts').status, 'pass', 'counts', { why: run.named('counts').message });
  assertFailures(t, run, {
    ret: /^step 2, round 777 of 5000, .*lseek.*\nret is 777, expected at most 776/,
    data: /^step 4, round 43 of 200, round 7 of 7, .*\ndata is "b"/,
    errno: /^step 4, round 17 of 99, .*\nit failed with EAGAIN/,
    oracle: /^step 2, round 5 of 9/,
    blocks: /^step 4, .*write 4096 bytes to p\ntimed out/,
  });
  const written = (name) => readFileSync(join(run.out, run.named(name).collected[0])).length;
  t.same(['counts', 'ret', 'data', 'errno', 'oracle'].map(written), [26_700, 777, 300, 16, 5]);
});
