import { join } from 'node:path';
import t from 'tap';
import { packageFile } from '../../base/package-files.js';
import { folderWith, kernrig, runPaths } from '../../testing/cli.js';
import { knownRaces, racesFolder, racesSuite } from '../../testing/races.js';

const suiteOf = (t, text) => join(folderWith(t, { 'races.yaml': text }), 'races.yaml');

async function findsAll(t, ...args) {
  const { results } = await runPaths(t, [suiteOf(t, racesSuite())], args);
  t.equal(results.tests.length, 10);
  for (const { name, status, findings, failures } of results.tests) {
    const { kind, lines } = knownRaces[name];
    t.equal(status, 'fail', name);
    t.match(findings[0]?.kind ?? failures[0].kind, kind ?? 'answer', `${name}: its kind`);
    const table = failures.at(-1).detail.map((row) => row.split(' |'));
    const sourceOf = (thread) =>
      findings[0]?.schedule.steps.filter((step) => step.thread === 'ab'[thread]).map(({ source }) => source) ??
      table.map((row) => row[thread]);
    for (const [thread, text] of lines.entries()) t.match(sourceOf(thread).join('\n'), text, `${name}: ${text}`);
  }
}

async function twinsAreSilent(t, ...args) {
  const { results } = await runPaths(t, [suiteOf(t, racesSuite({ fixed: true }))], args);
  t.strictSame(
    results.tests.map(({ name, status, message }) => [name, status, message]),
    Object.keys(knownRaces).map((name) => [name, 'pass', undefined]),
  );
}

t.test('each race is found, with a line of each thread', (t) => findsAll(t));
t.test('each twin is silent', (t) => twinsAreSilent(t));

t.test('a thread may be a command', async (t) => {
  const threads = { a: [{ run: 'head -c 1 /dev/race-use' }], b: [{ run: 'echo >/dev/race-use' }] };
  const text = racesSuite({ names: ['check then use'] }, () => [{ interleave: threads, at: 'accesses' }]);
  t.match((await runPaths(t, [suiteOf(t, text)])).results.tests[0].findings, [{ source: 'value = *note;' }]);
});

t.test('a thread that never enters the modules is no pass', async (t) => {
  const steps = [{ interleave: { a: [{ run: 'true' }], b: 'background' }, at: 'accesses' }];
  const text = JSON.stringify({
    modules: [{ path: racesFolder, only: ['race_work'] }],
    tests: [{ name: 'idle', steps }],
  });
  t.match((await runPaths(t, [suiteOf(t, text)])).results.tests[0], {
    status: 'fail',
    failures: [{ kind: 'unchecked' }],
  });
});

t.test('a schedule fails 100 times of 100, and gdb stops at its switch', async (t) => {
  const suite = JSON.parse(racesSuite({ names: ['a lock dropped too early'] }));
  const file = suiteOf(t, JSON.stringify(suite));
  const { order } = (await runPaths(t, [file])).results.tests[0].findings[0].schedule;

  const args = ['shell', file, '--config', packageFile('kernrig.yaml'), '--gdb', '--grep', 'early', '--order', order];
  const { all } = await kernrig(args, { cwd: folderWith(t), stdin: 'pipe', input: 'continue\nquit\n', all: true });
  t.match(all, /switches to the other thread before this line\n#\d+ .* early_read .*\n\d+\s+value = \*seen;/);

  suite.tests[0].for = { run: { from: 1, to: 100 } };
  const { results } = await runPaths(t, [suiteOf(t, JSON.stringify(suite))], ['--order', order]);
  t.equal(results.tests.filter(({ findings }) => findings[0]?.source === 'value = *seen;').length, 100);
});

t.test('each race is found in 20 runs of 20', async (t) => {
  for (let run = 0; run < 19; run++) await findsAll(t);
});

for (const args of [
  ['--toolchain', 'clang-19'],
  ['--kernel', 'debian:6.12'],
]) {
  t.test(`with ${args.join(' ')}`, async (t) => {
    await findsAll(t, ...args);
    await twinsAreSilent(t, ...args);
  });
}
