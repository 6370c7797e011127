// This test follows docs/first-hour.md as a reader would, taking every command and file from the page.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import t from 'tap';
import { packageFile } from '../harness/base/package-files.js';
import { folderWith, writeFiles } from '../harness/testing/cli.js';
import { example, pages } from '../harness/testing/manual.js';

const page = pages.get('docs/first-hour.md');

// The reader's project gets this repository's kernel patch, so that its kernel is the one in the cache. The patch is
// named in a project file above the module, and is added to the module's own project file once `init` has written that.
const top = folderWith(t, { 'kernrig.yaml': `patches: [${packageFile('kernel-configs/patches/mysyscall.patch')}]\n` });
const prelude = `kernrig() {
  [ ! -e kernrig.yaml ] || grep -q ^patches kernrig.yaml || cat "$TOP/kernrig.yaml" >>kernrig.yaml
  "$NODE" "$KERNRIG" "$@"
}
trap 'pwd >"$TOP/cwd"' EXIT`;
const env = {
  TOP: top,
  NODE: process.execPath,
  KERNRIG: packageFile('bin/kernrig.js'),
  NODE_OPTIONS: '',
  FORCE_COLOR: undefined,
};
let cwd = join(top, 'clone');
for (const name of ['Kbuild', 'memo.c'])
  writeFiles(cwd, { [`examples/memo/${name}`]: readFileSync(packageFile('examples/memo', name)) });

/** Runs commands in the folder where the previous ones ended. */
async function shell(commands) {
  const result = await execa('sh', ['-ec', `${prelude}\n${commands}`], { cwd, env, stdin: 'ignore', reject: false });
  cwd = readFileSync(join(top, 'cwd'), 'utf8').trim();
  return result;
}

/** Splits text into lines, without the parts that vary: durations, the results folder and the action's repository. */
const stableLines = (text) =>
  text
    .replace(/ \([\d.]+ (ms|s|min)[^)]*\)$/gm, '')
    .replace(/(?<=results\/)\d[\w-]+/g, 'RUN')
    .replace(/(?<=uses: )(?!actions\/)\S+/g, 'REPOSITORY')
    .trimEnd()
    .split('\n');

/** Asserts that a command printed every line that the manual shows. A line of "…" marks an omission. */
function assertPrinted(t, shown, { stdout }, name) {
  const printed = stableLines(stdout);
  const missing = stableLines(shown).filter((line) => line !== '…' && !printed.includes(line));
  t.strictSame(missing, [], name, { stdout });
}

const blocks = [...page.matchAll(/^```(\w*)\n(.*?)^```$/gms)].map(([, language, body]) => ({ language, body }));
const runs = [];

t.test('the commands print what the page shows', async (t) => {
  for (const [at, { language, body }] of blocks.entries()) {
    const file = /^# (\S+\.yaml)\n/.exec(body)?.[1];
    if (language === 'sh') {
      const shown = blocks[at + 1]?.language === '' ? blocks[at + 1].body : '';
      const run = await shell(body);
      runs.push(run);
      t.equal(run.exitCode, shown.includes('✗') ? 1 : 0, body.trim(), { stdout: run.stdout, stderr: run.stderr });
      t.notMatch(run.stderr, /warning:/, 'what it built has no warning');
      if (shown) assertPrinted(t, shown, run, 'its output is as shown');
    } else if (language === 'diff') {
      await execa('git', ['apply'], { cwd, input: body });
    } else if (file) {
      writeFiles(cwd, { [file]: body });
    } else if (language === 'yaml') {
      const workflow = readFileSync(join(cwd, '.github/workflows/kernrig.yml'), 'utf8');
      t.strictSame(stableLines(workflow), stableLines(body), 'the workflow is as shown');
    } else {
      t.same([blocks[at - 1].language, language], ['sh', ''], 'any other block is the output of a command');
    }
  }
});

t.test('the result files that the page names exist', async (t) => {
  for (const path of page.match(/\.kernrig\/results\/latest\/[\w.]+/g)) t.ok(existsSync(join(cwd, path)), path);
});

t.test("the README's finding is the one that check printed", async (t) => {
  const failed = runs.find(({ exitCode }) => exitCode === 1);
  assertPrinted(t, example('README.md', '', '✗'), failed, 'it is as shown');
});
