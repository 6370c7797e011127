// This test unpacks the tarball and links its dependencies to this checkout's, so it needs no network.
// package.slow.ts installs the package with npm.
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import t from 'tap';
import { packageFile } from '../harness/base/package-files.js';
import { assertCommandWorks, runIn, userProject } from './installed-package.js';

const cwd = userProject(t);
const installed = join(cwd, 'node_modules/kernrig');

function link(target, name) {
  const path = join(cwd, 'node_modules', name);
  mkdirSync(dirname(path), { recursive: true });
  symlinkSync(target, path);
}

await runIn(packageFile(), 'npm', ['pack', '--offline', '--ignore-scripts', '--pack-destination', cwd]);
const tarball = readdirSync(cwd).find((name) => name.endsWith('.tgz'));
mkdirSync(installed, { recursive: true });
await runIn(cwd, 'tar', ['--extract', '--file', tarball, '--strip-components=1', '--directory', installed]);
const { bin, dependencies, exports } = JSON.parse(readFileSync(join(installed, 'package.json'), 'utf8'));
for (const name of Object.keys(dependencies)) link(packageFile('node_modules', name), name);
link(join(installed, bin.kernrig), '.bin/kernrig');

t.test('the command runs a test', (t) => assertCommandWorks(t, cwd));

t.test('the library can be imported, and has its types', async (t) => {
  const script = "console.log(Object.keys(await import('kernrig')).join())";
  t.equal((await runIn(cwd, 'node', ['--input-type=module', '--eval', script])).stdout, 'build,runSuites');
  t.ok(existsSync(join(installed, exports['.'].types)));
});

t.test('the package holds what its code needs, and no tests', async (t) => {
  const shipped = readdirSync(installed, { recursive: true });
  const tests = shipped.filter((path) => /\.(test|slow)\.|testing|fixtures/.test(path));
  t.strictSame(tests, [], 'no test is shipped');

  const code = shipped
    .filter((path) => /^dist\/harness\/.*\.js$/.test(path))
    .map((path) => readFileSync(join(installed, path), 'utf8'))
    .join('');
  const read = [...code.matchAll(/packageFile\(('[^']+'(?:, '[^']+')*)/g)].map(([, parts]) =>
    join(...parts.replaceAll("'", '').split(', ')),
  );
  t.ok(read.length > 2);
  const missing = read.filter((path) => !existsSync(join(installed, path)));
  t.strictSame(missing, [], 'it has each file of its own that it reads');

  const imports = code.matchAll(/(?:^import .*|import\()'(?!node:|\.)((?:@[\w-]+\/)?[\w.-]+)/gm);
  const undeclared = [...imports].map(([, name]) => name).filter((name) => !(name in dependencies));
  t.strictSame(undeclared, [], 'it depends on every package that it imports');
});
