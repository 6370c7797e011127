import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import t from 'tap';
import { packageFile } from '../harness/base/package-files.js';
import { folderWith, runPaths } from '../harness/testing/cli.js';

// Each patch under suites/*/mutants plants one bug, and its first line names the test that must catch it.
const patches = readdirSync(packageFile('suites'), { recursive: true }).filter((path) =>
  /\/mutants\/.*\.patch$/.test(path),
);
t.ok(patches.length >= 10);

const copy = folderWith(t);
for (const part of ['kmod', 'guest', 'suites', 'package.json'])
  cpSync(packageFile(part), join(copy, part), { recursive: true });

for (const patch of patches.sort()) {
  t.test(patch, async (t) => {
    const file = packageFile('suites', patch);
    const [, suite, name] = /^# caught by: (\S+): (.+)/.exec(readFileSync(file, 'utf8'));
    await execa('git', ['apply', file], { cwd: copy });
    t.teardown(() => execa('git', ['apply', '--reverse', file], { cwd: copy }));
    const run = await runPaths(t, [join(copy, suite)], ['--grep', name]);
    const caught = run.results.tests.find(({ status }) => status === 'fail');
    t.equal(run.exitCode, 1);
    t.ok(caught?.target, `"${name}" ran and failed`);
    t.comment(caught?.message);
  });
}
