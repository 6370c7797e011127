// These tests install the package with npm, as a user does. package.test.ts checks which files the package holds.
import { existsSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { packageFile } from '../harness/base/package-files.js';
import { cloneOfCheckout } from '../harness/testing/checkout.js';
import { assertCommandWorks, runIn, userProject } from './installed-package.js';

const script = `import { build, type Finding } from 'kernrig';
  await using rig = await build({ modules: [{ path: './greeter', load: false }] });
  await using machine = await rig.start();
  await machine.load('greeter-test', { whom: 'stranger' });
  const findings: Finding[] = await machine.findings();
  console.log((await machine.log()).at(-1), findings.length);`;

const npm = (cwd, ...args) => runIn(cwd, 'npm', [...args, '--prefer-offline', '--no-audit', '--no-fund']);

async function installAndRun(t, source) {
  const cwd = userProject(t, { 'script.ts': script });
  await npm(cwd, 'install', source);
  t.notOk(existsSync(join(cwd, 'node_modules/tap')), 'tap does not come with it');
  await assertCommandWorks(t, cwd);
  return cwd;
}

const clone = await cloneOfCheckout(t);

t.test('installed from a git URL', (t) => installAndRun(t, `git+file://${clone}`));

t.test('installed from npm pack', async (t) => {
  symlinkSync(packageFile('node_modules'), join(clone, 'node_modules'));
  await npm(clone, 'pack');
  const tarball = readdirSync(clone).find((name) => name.endsWith('.tgz'));
  const cwd = await installAndRun(t, join(clone, tarball));

  const flags = [
    ['--strict', '--module', 'nodenext', '--target', 'es2022', '--lib', 'es2023,esnext.disposable'],
    ['--types', 'node', '--typeRoots', packageFile('node_modules/@types'), '--skipLibCheck'],
  ];
  await runIn(cwd, packageFile('node_modules/.bin/tsc'), [...flags.flat(), 'script.ts']);
  const { stdout } = await runIn(cwd, 'node', ['script.js']);
  t.equal(stdout, 'hello, stranger 0', 'a typed script that uses the library compiles, runs and exits');
});
