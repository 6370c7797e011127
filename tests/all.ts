import t from 'tap';
import { packageFile } from '../harness/base/package-files.js';
import { compiled, testFiles } from '../tools/test-files.js';

// Runs every *.test.ts. tap itself would put its module loader into each of them and into their children, which costs a
// second for each process. That loader only serves coverage and mocks, and these tests use neither.

const minutes = 60_000;

t.setTimeout(60 * minutes);
t.jobs = 2;
// The sources are listed, because dist/ may still hold a test that has been deleted.
for (const file of testFiles('test')) {
  const node = [process.execPath, compiled(file)];
  const options = { cwd: packageFile(), timeout: 30 * minutes };
  t.spawn('/usr/bin/env', ['-u', 'NODE_OPTIONS', '-u', 'NODE_EXTRA_CA_CERTS', ...node], options, file);
}
