import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { packageFile } from '../../base/package-files.js';
import { addLcov, renderLcov, summariseFiles } from '../../results/store/lcov.js';
import { greeter, kernrig, runSuite } from '../../testing/cli.js';

const source = readFileSync(join(greeter, 'greeter.c'), 'utf8').split('\n');
const lineOf = (text) => source.findIndex((line) => line.includes(text)) + 1;

t.test('lines are counted over all tests, through reloads and to the last unload', async (t) => {
  const suite = `
profile: debug
modules: [{ path: ${greeter}, load: false }]
tests:
  - { name: twice, steps: [load: greeter_test, unload: greeter_test, load: greeter_test] }
  - { name: floods, steps: [load: { module: greeter_test, params: { flood: 5 } }] }
  - { name: crashes, steps: [load: greeter_test, run: echo c > /proc/sysrq-trigger] }
`;
  const run = await runSuite(t, suite, { args: ['--coverage'] });
  t.same(
    run.results.tests.map(({ status }) => status),
    ['pass', 'pass', 'fail'],
    run.stderr,
  );
  const lcov = readFileSync(join(run.out, 'coverage.info'), 'utf8');
  t.same(lcov.match(/^SF:.*/gm), [`SF:${greeter}/greeter.c`], "the user's file, and none of the kernel's");
  const counts = { 'GREETING ", ': 3, 'of a flood': 5, goodbye: 3, __module_get: 0, 'WARN(': 0 };
  for (const [text, count] of Object.entries(counts)) t.match(lcov, `\nDA:${lineOf(text)},${count}\n`, text);
  t.match(lcov, 'FNDA:3,greeter_exit');
  t.match(run.results.coverage, { uncounted: 1, files: [{ hit: lcov.match(/^DA:\d+,[1-9]/gm).length }] });
  t.match(run.stdout, new RegExp(`greeter.c +\\d+/\\d+ +\\d+\\.\\d% +16-\\d+, ${lineOf('__module_get')}\\n`));

  await kernrig(['report', run.out, '--out', 'again'], { cwd: run.cwd });
  t.equal(readFileSync(join(run.cwd, 'again/coverage.info'), 'utf8'), lcov, 'a report keeps it');
});

t.test('each round of a fault sweep counts once', async (t) => {
  const suite = `profile: debug
modules: [${packageFile('harness/testing/fickle')}]
tests: [{ name: t, faults: direct, steps: [run: echo >/sys/module/fickle/parameters/poke] }]`;
  const run = await runSuite(t, suite, { args: ['--coverage'] });
  // Twice as it is, once with its one allocation failing, and once to find that there is no second.
  t.match(readFileSync(join(run.out, 'coverage.info'), 'utf8'), '\nFNDA:4,poke\n');
});

t.test('there must be something to count', async (t) => {
  const run = await runSuite(t, 'tests: [{ name: t, steps: [run: "true"] }]', { args: ['--coverage'] });
  t.match(run, { exitCode: 2, stderr: /no selected suite has any/ });
});

t.test('a stretch that never ran spans lines without code', async (t) => {
  const lines = new Map([
    [9, 0],
    [1, 0],
    [2, 4],
    [5, 0],
    [12, 1],
  ]);
  const counts = new Map([['/a.c', { lines, functions: new Map() }]]);
  t.match(summariseFiles(counts), [
    {
      lines: 5,
      hit: 2,
      missed: [
        [1, 1],
        [5, 9],
      ],
    },
  ]);
  t.match(renderLcov(counts), 'DA:1,0\nDA:2,4\nDA:5,0\nDA:9,0\nDA:12,1\nLF:5\nLH:2\nend_of_record\n');
  counts.get('/a.c').functions.set('f', { line: 2, count: 3 });
  addLcov(counts, renderLcov(counts));
  t.match(renderLcov(counts), /FN:2,f\nFNDA:6,f\n[\s\S]*DA:2,8\n/, 'shards add up');
});
