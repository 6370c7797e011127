import { cpSync, existsSync, lstatSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import t from 'tap';
import { packageFile } from '../harness/base/package-files.js';
import { cloneOfCheckout } from '../harness/testing/checkout.js';
import { folderWith, greeter, withResults } from '../harness/testing/cli.js';

// The stranger asks for the same patch as this project, so that the kernel is the one in the cache.
const stranger = {
  'package.json': '{ "private": true, "type": "module" }',
  'kernrig.yaml': 'profile: preempt\npatches: [./theirs.patch]',
  'theirs.patch': readFileSync(packageFile('kernel-configs/patches/mysyscall.patch')),
  'suites/greeter.yaml': 'modules: [../greeter]\ntests: [{ name: greets, steps: [log: "hello, kernel"] }]',
  'script.ts': `import { build, type Finding } from 'kernrig';
    await using rig = await build({ modules: [{ path: './greeter', load: false }] });
    await using machine = await rig.start();
    await machine.load('greeter-test', { whom: 'stranger' });
    const findings: Finding[] = await machine.findings();
    console.log((await machine.log()).at(-1), findings.length);`,
};

// A dependency of testcontainers builds an optional addon, for which node-gyp would download Node's headers.
const env = { NODE_OPTIONS: '', npm_config_nodedir: join(process.execPath, '../..') };
const outside = (cwd) => ({ cwd, env, stdin: 'ignore' });
const npm = (cwd, ...args) => execa('npm', [...args, '--prefer-offline', '--no-audit', '--no-fund'], outside(cwd));

/** Every file and folder, with the time of its last change of any kind. */
const stateOf = (folder) =>
  ['.', ...readdirSync(folder, { recursive: true })].map((path) => `${path} ${lstatSync(join(folder, path)).ctimeMs}`);

async function installAndRun(t, source) {
  const cwd = folderWith(t, stranger);
  cpSync(greeter, join(cwd, 'greeter'), { recursive: true });
  await npm(cwd, 'install', source);
  const installed = join(cwd, 'node_modules/kernrig');
  t.notOk(existsSync(join(cwd, 'node_modules/tap')), 'tap does not come with it');

  const before = stateOf(installed);
  const started = execa('npx', ['--no-install', 'kernrig', 'run', '--out', 'out'], { ...outside(cwd), reject: false });
  const run = await withResults(started, join(cwd, 'out'));
  t.match(run, { exitCode: 0, results: { tests: [{ status: 'pass', kernel: { profile: 'preempt' } }] } }, 'it passes', {
    stderr: run.stderr,
  });
  t.strictSame(stateOf(installed), before, 'and writes nothing into its own folder');
  return { cwd, installed };
}

const clone = await cloneOfCheckout(t);

t.test('installed from a git URL', (t) => installAndRun(t, `git+file://${clone}`));

t.test('installed from npm pack', async (t) => {
  symlinkSync(packageFile('node_modules'), join(clone, 'node_modules'));
  await npm(clone, 'pack');
  const filename = readdirSync(clone).find((name) => name.endsWith('.tgz'));
  const { cwd, installed } = await installAndRun(t, join(clone, filename));

  const shipped = readdirSync(installed, { recursive: true }).filter((path) => !path.startsWith('node_modules'));
  t.strictSame(
    shipped.filter((path) => /\.(test|slow)\.|testing|fixtures/.test(path)),
    [],
    'no test is shipped',
  );
  const code = shipped
    .filter((path) => /^dist\/.*\.js$/.test(path))
    .map((path) => readFileSync(join(installed, path), 'utf8'))
    .join('');
  const read = [...code.matchAll(/packageFile\(('[^']+'(?:, '[^']+')*)/g)].map(([, parts]) =>
    parts.replaceAll("'", '').split(', '),
  );
  t.ok(read.length > 2);
  t.strictSame(
    read.filter((parts) => parts[0] !== '.git/config' && !existsSync(join(installed, ...parts))),
    [],
    'it has each file of its own that it reads',
  );
  const { dependencies } = JSON.parse(readFileSync(join(installed, 'package.json'), 'utf8'));
  const imported = [...code.matchAll(/(?:^import .*|import\()'(?!node:|\.)((?:@[\w-]+\/)?[\w.-]+)/gm)].map(
    ([, name]) => name,
  );
  t.strictSame(
    [...new Set(imported)].filter((name) => !(name in dependencies)),
    [],
    'and depends on all that it imports',
  );

  const types = ['--types', 'node', '--typeRoots', packageFile('node_modules/@types'), '--skipLibCheck'];
  const flags = [
    '--strict',
    '--module',
    'nodenext',
    '--target',
    'es2022',
    '--lib',
    'es2023,esnext.disposable',
    ...types,
  ];
  await execa(packageFile('node_modules/.bin/tsc'), [...flags, 'script.ts'], outside(cwd));
  t.equal(
    (await execa('node', ['script.js'], outside(cwd))).stdout,
    'hello, stranger 0',
    'the library is typed, runs and lets go',
  );
});
