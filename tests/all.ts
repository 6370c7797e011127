import { readdirSync } from 'node:fs';
import t from 'tap';
import { packageFile } from '../harness/base/package-files.js';

// Runs every *.test.ts. tap itself would put its module loader into each of them and into their children, which costs a
// second for each process. That loader only serves coverage and mocks, and these tests use neither.

const minutes = 60_000;
// The sources are listed, because dist/ may still hold a test that has been deleted.
const files = ['harness', 'tests', 'tools']
  .flatMap((top) => readdirSync(packageFile(top), { recursive: true }).map((path) => `${top}/${path}`))
  .filter((path) => path.endsWith('.test.ts'))
  .sort();

t.setTimeout(60 * minutes);
t.jobs = 2;
for (const file of files) {
  const node = [process.execPath, `dist/${file.replace(/ts$/, 'js')}`];
  const options = { cwd: packageFile(), timeout: 30 * minutes };
  t.spawn('/usr/bin/env', ['-u', 'NODE_OPTIONS', '-u', 'NODE_EXTRA_CA_CERTS', ...node], options, file);
}
