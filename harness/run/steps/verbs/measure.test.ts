import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { assertFailures, folderWith, kernrig, runSuite } from '../../../testing/cli.js';

t.test('mistakes in a measure are found by lint', async (t) => {
  const threshold = (keys) => `{ measure: { run: x }, expect: { metrics: [{ metric: m, ${keys} }] } }`;
  const mistakes = [
    ['measure: { rounds: 2 }', 'needs a "run"'],
    ['measure: { run: x, rounds: 0 }', '"rounds" must be from 1'],
    ['measure: { run: x, sweep: { k: [1, 2] } }', 'make the same command'],
    ['measure: { run: x, sweep: 3 }', '"sweep" must be a list or a map'],
    ['measure: { run: x, parse: "(\\\\d+)" }', 'has no named group'],
    ['measure: { run: x, parse: "(" }', 'is not a JavaScript pattern'],
    ['measure: { run: x, parse: { pattern: "(?<a>.)", metric: m } }', 'needs a group (?<value>...)'],
    ['measure: { run: x, effect: 2 }', 'must be a percentage'],
    [threshold('params: { k: 1 }'), 'no "min", "max" or "verdict"'],
    [threshold('max: 5us'), "in the metric's own unit"],
    [threshold('max: 5%'), 'needs "against"'],
    [threshold('min: 2, max: 1'), 'min of 2 above its max of 1'],
  ];
  const suite = `tests:\n${mistakes.map(([step], at) => `  - { name: t${at}, steps: [${step}] }\n`).join('')}`;
  const { exitCode, stderr } = await kernrig(['lint', 's.yaml'], { cwd: folderWith(t, { 's.yaml': suite }) });
  t.equal(exitCode, 2);
  for (const [at, [step, message]] of mistakes.entries())
    t.match(
      stderr.split('\n').find((line) => line.includes(`s.yaml:${at + 2}:`)),
      message,
      step,
    );
});

t.test('a rehearsal keeps and marks every sample, and judges no time', async (t) => {
  const run = await runSuite(
    t,
    String.raw`
kind: timing
tests:
  - name: sweep
    steps:
      - run: echo 0 >n
      - measure:
          run: >-
            read n <n; echo $((n + 1)) >n; echo '{"metric": "turn", "unit": "ns", "value": '$n', "params": {"of": "$side"}}'
          sweep: { side: [a, b] }
          warmup: 1
          rounds: 3
        expect: { metrics: { metric: turn, max: 0 } }
  - name: log
    steps:
      - run: echo 3 >/proc/sys/vm/drop_caches
      - measure:
          run: "echo 1 >/proc/sys/vm/drop_caches; echo '<4>drop_caches: 9' >/dev/kmsg"
          parse: { from: log, pattern: 'drop_caches: (?<during>\d)' }
          rounds: 2
      - measure: { parse: { from: log, pattern: 'drop_caches: (?<ever>\d)' } }
  - name: impossible
    steps:
      - measure:
          run: if test -e again; then echo took 99999 s; else echo took 0.001 s; fi; >again
          parse: took (?<wait>\S+) (?<unit>s)
          rounds: 2
  - name: crash
    steps:
      - repeat:
          times: 3
          steps:
            - measure: { run: 'test -e b && echo c >/proc/sysrq-trigger; test -e a && >b; >a; echo 7', parse: '(?<value>\d)' }
  - name: count
    steps:
      - measure: { run: echo 500, parse: { pattern: '(?<lost>\d+)', unit: packets } }
        expect: { metrics: { metric: lost, max: 0 } }
  - { name: silent, steps: [measure: { run: echo hello }] }
  - { name: failing, steps: [measure: { run: 'echo 1; exit 3', parse: '(?<value>\d)' }] }
  - { name: mislabelled, steps: [measure: { run: echo 1 2, parse: '(?<k>\d) (?<value>\d)', sweep: { k: 5 } }] }
`,
    { args: ['--target', 'qemu'] },
  );
  const sweep = run.named('sweep');
  t.match(sweep, { status: 'pass', notes: ['the thresholds on turn were not judged'] });
  t.hasStrict(sweep.metrics, [
    { params: { side: 'a', of: 'a' }, samples: [2, 5, 6], median: 5, samplesPerRound: [1, 1, 1] },
    { params: { side: 'b', of: 'b' }, samples: [3, 4, 7], unit: 'ns', clock: 'wall', rehearsal: true },
  ]);
  t.strictSame(
    run.named('log').metrics.map(({ metric, samples }) => [metric, samples]),
    [
      ['during', [1, 1]],
      ['ever', [3, 1, 1]],
    ],
  );
  assertFailures(t, run, {
    impossible: /round 2 of 2.*\nsample 1, 99999 s for wait, is impossible: .*start stamp is zero/,
    crash: /panic/i,
    count: /lost: the median is 500 packets, expected at most 0$/,
    silent: /there is no sample.*\nstdout: hello/,
    failing: /exited with status 3/,
    mislabelled: /value k=1 was printed where the sweep has k=5/,
  });
  t.strictSame(run.named('impossible').metrics[0].samples, [0.001], 'the round before is kept');
  t.strictSame(run.named('crash').metrics[0].samplesPerRound, [1, 1], 'so are those before a crash');
  t.strictSame(run.named('failing').metrics, []);
  t.match(run.stdout, /wall clock, rehearsal only\n.*median.*\n +turn side=a of=a +5 /);
  t.equal(readFileSync(join(run.out, 'samples.csv'), 'utf8').match(/"turn"/g).length, 6);
  const plot = readFileSync(join(run.out, sweep.plots[0]), 'base64');
  t.match(readFileSync(join(run.out, 'report.html'), 'utf8'), `<img src="data:image/svg+xml;base64,${plot}"`);
});
