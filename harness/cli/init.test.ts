import { cpSync, existsSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Ajv } from 'ajv';
import t from 'tap';
import { parse } from 'yaml';
import { packageFile } from '../base/package-files.js';
import { assertPassed, folderWith, greeter, kernrig, runPaths, writeFiles } from '../testing/cli.js';
import { findAction, originFile } from '../workflows/init/action.js';
import { reloadableModule } from '../workflows/init/module-name.js';
import { starterWorkflow } from '../workflows/init/templates.js';

const read = (...path) => readFileSync(join(...path), 'utf8');

t.test('what it writes works', async (t) => {
  const top = folderWith(t, { '.git/HEAD': '' });
  const cwd = join(top, 'drivers', 'my: module');
  cpSync(greeter, cwd, { recursive: true });
  const { exitCode, stdout } = await kernrig(['init'], { cwd });
  t.equal(exitCode, 0, stdout);
  t.match(await kernrig(['lint'], { cwd }), { exitCode: 0, stdout: /1 suite of 2 tests/ });
  assertPassed(t, await runPaths(t, ['suites'], ['--profile', 'preempt'], { cwd }));

  for (const file of ['suites/greeter-test.yaml', 'kernrig.yaml']) {
    const schema = JSON.parse(read(cwd, dirname(file), /\$schema=(.+)/.exec(read(cwd, file))[1]));
    t.ok(new Ajv({ strict: false }).validate(schema, parse(read(cwd, file))), `${file} fits the schema that it names`);
  }
  const { steps } = parse(read(top, '.github/workflows/kernrig-drivers-my-module.yml')).jobs.test;
  t.match(steps.at(-1), { uses: /^[\w-]+\/[\w.-]+@\S+$/, with: { 'working-directory': 'drivers/my: module' } });
  t.hasProps(parse(read(packageFile('action.yml'))).inputs, Object.keys(steps.at(-1).with));
});

t.test('it overwrites nothing', async (t) => {
  const cwd = folderWith(t);
  cpSync(greeter, cwd, { recursive: true });
  writeFiles(cwd, { 'kernrig.yaml': 'mine', '.github/workflows/kernrig.yml': '' });
  mkdirSync(join(cwd, 'suites'));
  symlinkSync('nowhere', join(cwd, 'suites/greeter-test.yaml'));
  const { exitCode, stdout } = await kernrig(['init'], { cwd });
  t.same([exitCode, stdout.match(/^kept/gm).length], [0, 3]);
  t.same([read(cwd, 'kernrig.yaml'), read(cwd, '.github/workflows/kernrig.yml')], ['mine', '']);
  t.notOk(existsSync(join(cwd, 'suites/nowhere')), 'nor writes through a link');
});

t.test('a folder with no module is refused, and left as it was', async (t) => {
  for (const files of [{}, { 'main.c': 'int main(void) { return 0; }' }]) {
    const cwd = folderWith(t, files);
    t.match(await kernrig(['init'], { cwd }), { exitCode: 2, stderr: /module/ });
    t.notOk(existsSync(join(cwd, 'suites')));
  }
});

t.test('a module is named only where there is no doubt', async (t) => {
  const source = 'module_init(a);\nmodule_exit(b);\n';
  for (const [files, name] of [
    [{ Makefile: 'NAME = my-dev\r\nobj-m += $(NAME).o # old.o\r\n' }, 'my-dev'],
    [{ 'src/Kbuild': 'obj-$(CONFIG_X) += \\\n\tx.o\n' }, 'x'],
    [{}, 'a'],
    [{ Kbuild: 'obj-m := a.o b.o' }, undefined],
    [{ Makefile: 'ifdef B\nN = b\nelse\nN = a\nendif\nobj-m := $(N).o' }, undefined],
    [{ Kbuild: 'obj-m := a.o', 'a.c': 'module_init(a);' }, undefined],
  ]) {
    const content = { 'a.c': source, ...files };
    t.equal(reloadableModule(folderWith(t, content), content), name, JSON.stringify(files));
  }
});

t.test('the workflow names the action wherever that can be known', async (t) => {
  const origin = (url) => `[remote "origin"]\n\turl = ${url}\n`;
  const head = { 'k/.git/refs/remotes/origin/HEAD': 'ref: refs/remotes/origin/trunk\n' };
  const installed = 'mine/ci/node_modules/kernrig';
  const lock = (resolved) => ({
    'mine/ci/package-lock.json': JSON.stringify({ packages: { 'node_modules/kernrig': { resolved } } }),
  });
  for (const [copy, files, steps] of [
    ['k', { 'k/.git/config': origin('https://me:token@github.com/a/b.git') }, [{ uses: 'a/b@main' }]],
    ['k', { 'k/.git/config': origin('git@github.com:a/b'), ...head }, [{ uses: 'a/b@trunk' }]],
    ['k', { [`k/${originFile}`]: 'a/b@trunk' }, [{ uses: 'a/b@trunk' }]],
    ['k', { 'k/.git/config': origin('https://example.org/a/b') }, undefined],
    ['mine', {}, [{ uses: './' }]],
    ['mine/tools/kernrig', {}, [{ uses: './tools/kernrig' }]],
    [installed, {}, undefined],
    [installed, lock('file:../../kernrig.tgz'), undefined],
    [
      installed,
      lock('file:../kernrig.tgz'),
      [{ run: 'npm ci', 'working-directory': './ci' }, { uses: './ci/node_modules/kernrig' }],
    ],
  ]) {
    const root = folderWith(t, { 'mine/.git/HEAD': '', [`${copy}/package.json`]: '{}', ...files });
    const action = findAction(join(root, 'mine'), join(root, copy));
    t.strictSame(action && parse(starterWorkflow(action, '')).jobs.test.steps.slice(1), steps, JSON.stringify(files));
  }
});
