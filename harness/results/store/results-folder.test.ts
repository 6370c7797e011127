import { cpSync, existsSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import t from 'tap';
import { packageFile } from '../../base/package-files.js';
import { folderWith, kernrig, until, withResults, writeFiles } from '../../testing/cli.js';

const project = ['--config', packageFile('kernrig.yaml')];
const read = (...path) => readFileSync(join(...path), 'utf8');
const stored = (name) => packageFile('harness/results/fixtures', name);
const statuses = ({ tests }) => tests.map(({ name, status }) => `${name}: ${status}`);
const intoOut = (cwd, ...args) => withResults(kernrig([...args, '--out', 'out'], { cwd }), join(cwd, 'out'));

t.test("the user's files stay as they are, run after run", async (t) => {
  const names = ['metrics.csv', 'samples.csv', 'verdict.txt', 'verdict.md', 'greeter/counts.log', 'base'];
  const mine = [...names, 'greeter/warns.files/notes', 'applied/0001.patch'].map((name) => `out/${name}`);
  const cwd = folderWith(t, { ...Object.fromEntries(mine.map((path) => [path, 'mine'])), outside: 'mine' });
  symlinkSync('../../outside', join(cwd, 'out/greeter/warns.log'));

  const first = await intoOut(cwd, 'report', stored('version-1'));
  t.match(first, {
    exitCode: 1,
    stderr: /out\/samples.csv is not a file that kernrig wrote, so this run's is samples.2.csv/,
  });
  t.equal(first.named('counts').log, 'greeter/counts.2.log');
  const listing = () => readdirSync(first.out, { recursive: true }).sort();
  const before = listing();
  await intoOut(cwd, 'report', stored('version-1'));
  t.strictSame(listing(), before, 'its own are replaced');

  await intoOut(cwd, 'report', stored('version-1-validation'));
  t.match(read(first.out, 'verdict.2.txt'), '1 broke');
  writeFiles(cwd, { 'out/verdict.2.md': 'mine' });
  await intoOut(cwd, 'report', stored('version-1-bisection'));
  t.notOk(existsSync(join(first.out, 'verdict.2.txt')), 'or removed');
  for (const path of [...mine, 'outside', 'out/verdict.2.md']) t.equal(read(cwd, path), 'mine', path);
});

t.test('a file that others find by its name is never written under another', async (t) => {
  for (const name of ['results.json', 'junit.xml', 'report.html']) {
    const cwd = folderWith(t, { [`out/${name}`]: '{}' });
    const refused = await kernrig(['report', stored('version-1'), '--out', 'out'], { cwd });
    t.match(refused, { exitCode: 2, stderr: `out/${name} is not a file that kernrig wrote` });
    t.equal(read(cwd, 'out', name), '{}');
  }
});

t.test('a folder without the list of its files can be used again', async (t) => {
  const cwd = folderWith(t);
  const { out } = await intoOut(cwd, 'report', stored('version-1-validation'));
  const before = readdirSync(out, { recursive: true }).sort();
  rmSync(join(out, '.kernrig-files'));
  writeFileSync(join(out, 'patched/small/personality.log'), 'of an earlier run');
  t.match(await intoOut(cwd, 'report', stored('version-1-validation')), { exitCode: 1, stderr: /^$/ });
  t.strictSame(readdirSync(out, { recursive: true }).sort(), before);
});

t.test('a command that is refused leaves no earlier pass, and a report spares what it reads', async (t) => {
  const cwd = folderWith(t, { 'bad.yaml': 'tests: 1' });
  const passed = await intoOut(cwd, 'report', stored('version-1-bisection'));
  t.match(await intoOut(cwd, 'report', 'out', 'absent'), { exitCode: 2, results: passed.results });
  cpSync(passed.out, join(cwd, 'passed'), { recursive: true });
  for (const args of [
    ['run', 'bad.yaml'],
    ['shell', 'bad.yaml'],
    ['check', 'absent'],
    ['validate', 'absent.patch'],
    ['bisect', '--good', 'a', '--bad', 'b', '--suite', 'bad.yaml'],
    ['report', 'absent'],
  ]) {
    cpSync(join(cwd, 'passed'), passed.out, { recursive: true });
    const results = { complete: false, error: /bad.yaml|absent/, tests: { length: 0 } };
    t.match(await intoOut(cwd, ...args), { exitCode: 2, results }, args[0]);
    t.match(read(passed.out, 'junit.xml'), 'errors="1"');
  }
});

t.test('a folder in use is refused, and its verdicts outlast a kill', async (t) => {
  const cwd = folderWith(t, {
    'suite.yaml': `tests:
      - { name: passes, steps: [run: "true"] }
      - { name: fails, steps: [run: "false"] }
      - { name: waits, timeout: 1h, steps: [run: sleep 3600] }`,
  });
  const child = kernrig(['run', 'suite.yaml', '--jobs', '1', '--out', 'out', ...project], { cwd });
  let printed = '';
  child.stdout.on('data', (text) => {
    printed += text;
  });
  await until(() => printed.includes('› fails') || child.exitCode !== null);
  t.match(await intoOut(cwd, 'run', 'suite.yaml'), { exitCode: 2, stderr: /another run is using out;/ });

  child.kill('SIGKILL');
  const { results, out } = await withResults(child, join(cwd, 'out'));
  t.equal(results.complete, false);
  t.strictSame(statuses(results), ['passes: pass', 'fails: fail']);

  const text = read(out, 'results.json');
  writeFileSync(join(out, 'results.json'), text.slice(0, text.indexOf('"fails"')));
  const report = await intoOut(cwd, 'report', 'out');
  t.equal(report.exitCode, 3);
  t.strictSame(statuses(report.results), ['passes: pass'], 'even one in the middle of a write');
});

t.test('when no more can be written, the run ends with exit 3 and keeps its verdicts', async (t) => {
  const cwd = folderWith(t, { 'in/big.log': 'x'.repeat(2 ** 20) });
  const tests = Array.from({ length: 500 }, (_, at) => ({ id: `${at}`, suite: 's', name: `${at}`, status: 'pass' }));
  const command = [process.execPath, packageFile('bin/kernrig.js'), 'report', 'in', '--out', 'out'];
  async function limited(...all) {
    writeFiles(cwd, { 'in/results.json': JSON.stringify({ version: 1, complete: true, tests: all }) });
    const line = 'unset NODE_OPTIONS; ulimit -f 64; exec "$@"';
    return withResults(execa('sh', ['-c', line, 'sh', ...command], { cwd, reject: false }), join(cwd, 'out'));
  }
  const ended = { exitCode: 3, stderr: /grew past/, results: { complete: false } };

  const byLog = await limited(tests[0], { ...tests[1], status: 'fail', log: 'big.log' });
  t.match(byLog, ended);
  t.strictSame(statuses(byLog.results), ['0: pass', '1: fail'], 'also that of the test whose log did not fit');

  const byResults = await limited(...tests);
  t.match(byResults, ended);
  t.ok(byResults.results.tests.length > 100);
});
