import { cpSync, existsSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { Parser } from 'tap-parser';
import { packageFile } from '../base/package-files.js';
import { folderWith, kernrig, withResults, writeFiles } from '../testing/cli.js';
import { metric, result, resultsOf, storedRuns } from '../testing/sample-results.js';

const report = (cwd, ...args) => withResults(kernrig(['report', '--out', 'out', ...args], { cwd }), join(cwd, 'out'));
const textOf = ({ out }, file) => readFileSync(join(out, file), 'utf8');

// Never edit these fixtures: they are what the first release wrote, and every later one must open them.
async function reopen(t, fixture) {
  const cwd = folderWith(t);
  cpSync(packageFile('harness/results/fixtures', fixture), join(cwd, 'out'), { recursive: true });
  const stored = JSON.parse(readFileSync(join(cwd, 'out/results.json'), 'utf8'));
  const run = await report(cwd, 'out', '--reporter', 'tap');
  t.has(run.results, stored, `nothing of ${fixture} is lost`);
  return run;
}

t.test('a validation and a bisection of version 1 are rendered again', async (t) => {
  const validation = await reopen(t, 'version-1-validation');
  t.equal(validation.exitCode, 1);
  t.match(textOf(validation, 'verdict.txt'), /1 broke, 1 slower, 2 passed.*call +141\.1 +171\.1 .*slower.*\+64/s);
  const bisection = await reopen(t, 'version-1-bisection');
  t.equal(bisection.exitCode, 0);
  t.match(textOf(bisection, 'report.html'), /id="bisection".*exec_domain: pad personality/s);
});

t.test('results of version 1 are rendered again, in place', async (t) => {
  const run = await reopen(t, 'version-1');
  t.equal(run.exitCode, 1);
  t.has(Object.fromEntries(Parser.parse(`${run.stdout}\n`, { strict: true })).complete, { count: 4, fail: 2, skip: 1 });
  t.match(textOf(run, 'junit.xml'), '<testsuites name="kernrig" tests="4" failures="2" errors="0" skipped="1"');
  t.match(textOf(run, 'report.html'), /<mark>.*greeter was told to warn[\s\S]*<img src="data:image\/svg/);
  t.match(textOf(run, 'samples.csv'), '"count"');
});

t.test('keys of a later release are kept, and a path cannot lead out of its folder', async (t) => {
  const tests = [result('a', 'pass', { later: 1, log: '../secret' }), result('b', 'pass', { log: 'link' })];
  tests[0].kernel.later = 2;
  const cwd = storedRuns(t, { run: resultsOf(tests, { later: { x: 3 } }) });
  writeFiles(cwd, { secret: 'a secret' });
  symlinkSync('../secret', join(cwd, 'run/link'));
  const run = await report(cwd, 'run/results.json');
  t.match(run, { exitCode: 0, results: { later: { x: 3 }, tests: [{ later: 1, kernel: { later: 2 } }] } });
  t.notMatch(textOf(run, 'report.html'), 'a secret');
  t.notOk(existsSync(join(run.out, 's')));
});

t.test('what is missing, cut short or not results is never a pass', async (t) => {
  const cwd = storedRuns(t, {
    half: resultsOf([result('a')], { shard: { index: 1, count: 2 } }),
    killed: resultsOf([result('a')], { complete: false }),
    empty: resultsOf([]),
    newer: { version: 2 },
    wrong: resultsOf([result('a', 'passed')]),
  });
  writeFiles(cwd, { 'cut/results.json': '{"version": 1, "tes', 'none/x': '' });
  const half = await report(cwd, 'half');
  t.match(half, { exitCode: 2, stderr: 'there are no results for shard 2/2', results: { complete: false } });
  t.match(textOf(half, 'junit.xml'), 'errors="1"');
  t.match(await report(cwd, 'killed'), { exitCode: 3, stderr: 'the run did not finish' });
  const refusals = {
    empty: 'these results hold no test',
    newer: 'newer/results.json: is of version 2',
    wrong: "wrong/results.json: is not a results.json of kernrig's: tests[0].status: ",
    cut: 'cut/results.json: is not JSON, or is cut short',
    none: 'none: holds no results.json',
  };
  for (const [name, stderr] of Object.entries(refusals))
    t.match(await report(cwd, name), { exitCode: 2, stderr }, name);
});

t.test('against a base, only what got worse fails', async (t) => {
  const run = (status, cost) =>
    resultsOf([result('old', 'fail'), result('a', status, { metrics: [metric(cost, 'instructions')] })]);
  const cwd = storedRuns(t, { base: run('pass', 100), slower: run('pass', 120), broken: run('fail', 100) });
  const slower = await report(cwd, 'slower', '--base', 'base');
  t.match(slower, { exitCode: 0, stdout: '\n0 broke, 1 still failing, 1 slower, 1 passed' });
  t.match(textOf(slower, 'junit.xml'), 'failures="0"');
  t.equal((await report(cwd, 'slower', '--base', 'base', '--fail-on', 'slower')).exitCode, 1);
  t.equal((await report(cwd, 'out')).exitCode, 1, 'and so it does when that is rendered again');
  t.match(await report(cwd, 'broken', '--base', 'base'), {
    exitCode: 1,
    results: { changes: [{ change: 'still-failing' }, { change: 'broke' }] },
  });
});

t.test('a run that fails with no test to blame fails in every format', async (t) => {
  const sides = (name, status, more) => ['base', 'patched'].map((side) => result(name, status, { side, ...more }));
  const unbuilt = { cell: { profile: 'debug' }, target: undefined };
  const runs = {
    strict: [1, 'a skip fails this run', [result('a'), result('b', 'skip')], { failOn: ['skip'] }],
    skipped: [2, 'nothing was tested', [result('a', 'skip')]],
    empty: [2, 'nothing was tested', []],
    unstarted: [
      3,
      'no test starts on debug',
      [...sides('a', 'pass', { cell: { profile: 'preempt' } }), ...sides('a', 'fail', unbuilt)],
      { cells: [{ profile: 'preempt' }, unbuilt.cell], changes: [] },
    ],
    undecided: [
      1,
      'no single commit was named',
      [result('a')],
      { bisection: { good: 'a', bad: 'c', sought: 'a', suspects: ['c', 'b'], commits: [] } },
    ],
  };
  for (const [name, [exitCode, gist, tests, more]] of Object.entries(runs)) {
    const run = await report(storedRuns(t, { run: resultsOf(tests, more) }), 'run', '--reporter', 'tap');
    t.equal(run.exitCode, exitCode, name);
    t.has(Object.fromEntries(Parser.parse(`${run.stdout}\n`, { strict: true })).complete, { ok: false, fail: 1 }, name);
    t.match(textOf(run, 'junit.xml'), /<testsuites [^>]*(failures|errors)="1"/, name);
    t.match(textOf(run, 'report.html'), new RegExp(`<h1 class="fail">[^<]*; ${gist}`), name);
  }
  const idle = resultsOf([], { shard: { index: 2, count: 2 } });
  const cwd = storedRuns(t, { idle, busy: resultsOf([result('a')], { shard: { index: 1, count: 2 } }) });
  t.equal((await report(cwd, 'idle', 'busy')).exitCode, 0, 'an empty shard is no failure');
});

t.test('a run that a skip failed is a failure in every report, and stays one', async (t) => {
  const tests = [result('a'), result('b', 'skip')];
  const cwd = storedRuns(t, { strict: resultsOf(tests, { failOn: ['skip'] }), lenient: resultsOf(tests) });
  async function summaryOf(name) {
    const env = { GITHUB_STEP_SUMMARY: join(cwd, `${name}.md`) };
    const { exitCode } = await kernrig(['report', name, '--reporter', 'github'], { cwd, env });
    return `${exitCode} ${readFileSync(env.GITHUB_STEP_SUMMARY, 'utf8').split('\n')[0]}`;
  }
  t.equal(await summaryOf('strict'), '1 ## ❌ 1 passed, 0 failed, 1 skipped; a skip fails this run');
  t.equal(await summaryOf('lenient'), '0 ## ✅ 1 passed, 0 failed, 1 skipped');
});
