import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { transformSync } from 'esbuild';
import { execa } from 'execa';
import t from 'tap';
import { parse, stringify } from 'yaml';
import { packageFile } from '../harness/base/package-files.js';
import { assertPassed, folderWith, runPaths } from '../harness/testing/cli.js';
import { example } from '../harness/testing/manual.js';

// These tests run the manual's examples unchanged, in a project with links to the folders that the examples name.

const links = {
  faults: 'kmod/faults',
  kmod: 'kmod',
  guest: 'guest',
  notebook: 'harness/testing/notebook',
  sums: 'harness/testing/sums',
  'kernel-configs': 'kernel-configs',
  'node_modules/kernrig': '.',
  'node_modules/tap': 'node_modules/tap',
};

function projectWith(t, files) {
  const cwd = folderWith(t, { ...files, 'kernrig.yaml': readFileSync(packageFile('kernrig.yaml')) });
  mkdirSync(join(cwd, 'node_modules'));
  for (const [name, target] of Object.entries(links)) symlinkSync(packageFile(target), join(cwd, name));
  return cwd;
}

const run = (t, suite, ...args) => runPaths(t, ['suite.yaml'], args, { cwd: projectWith(t, { 'suite.yaml': suite }) });
const part = (page, words) => parse(example(page, 'yaml', words), { intAsBigInt: true });
const testsOf = (lines) => lines.map((line) => ({ name: line, timeout: '5m', steps: [{ run: line }] }));

t.test('rows and races', async (t) => {
  const open = { open: { path: '/dev/fibonacci', as: 'dev' } };
  const [table] = part('docs/specs.md', 'F($k)');
  const tests = [
    { ...table, steps: [open, { read: { fd: 'dev', count: 1, offset: '$k' }, expect: { ret: '$f' } }] },
    { name: 'parallel', steps: [open, ...part('docs/specs.md', '- parallel')] },
    { name: 'interleave', steps: part('docs/specs.md', '- interleave') },
  ];
  assertPassed(t, await run(t, stringify({ modules: 'kmod/fibdrv', tests })));
});

t.test("the workloads' command lines", async (t) => {
  const { programs } = parse(readFileSync(packageFile('suites/fibdrv/big.yaml'), 'utf8').replaceAll('../../', ''));
  for (const words of ['mysyscall', 'switch-cost']) programs.push(...part('docs/scheduler.md', words).programs);
  const fib = ['fib print', 'multiplier=ssa'].flatMap((words) =>
    example('docs/fibdrv.md', 'sh', words).trim().split('\n'),
  );
  const switches = readFileSync(packageFile('docs/scheduler.md'), 'utf8').match(/(?<=^\| `)switch-cost [^`]+/gm);
  const tests = testsOf([...fib, ...switches, 'mysyscall']);
  assertPassed(t, await run(t, stringify({ modules: 'kmod/fibdrv', programs, tests }, { lineWidth: 0 })));
});

t.test("a module's KUnit tests, and selftests", async (t) => {
  const sums = await run(t, example('docs/kernel-tests.md', 'yaml', './sums'));
  t.match(sums.named('sums'), { status: 'pass', cases: [{ status: 'pass' }] });
  const selftests = await run(t, `tests:\n${example('docs/kernel-tests.md', 'yaml', 'signal:')}`);
  assertPassed(t, selftests);
});

t.test("the library's script", async (t) => {
  const { code } = transformSync(example('docs/library.md', 'ts', 'build('), { loader: 'ts', target: 'node20' });
  const cwd = projectWith(t, { 'script.mjs': code });
  const { exitCode, stdout } = await execa(process.execPath, ['script.mjs'], {
    cwd,
    reject: false,
    env: { TAP_CHILD_ID: undefined },
  });
  t.match({ exitCode, stdout }, { exitCode: 0, stdout: /total: 94, pass: 94/ });
});
