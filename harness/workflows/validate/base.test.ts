import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { withResults, writeFiles } from '../../testing/cli.js';
import { testGit } from '../../testing/git.js';
import { mainPatch, tinyProject } from '../../testing/tiny-kernel.js';

const suite = { 'suites/a.yaml': 'tests: [{ name: one, steps: [run: true] }]' };

/** A tiny tree with two commits, whose main.c has "second" and then "newer". */
async function project(t, files = {}) {
  const made = tinyProject(t, { ...suite, ...files });
  const tree = join(made.root, 'linux');
  const git = testGit(tree);
  await git('init');
  await git('add', '.');
  await git('commit', '-m', 'old');
  const old = await git('rev-parse', 'HEAD');
  writeFiles(tree, { 'main.c': 'first\nnewer\nthird\n', 'added.c': 'added\n' });
  await git('add', '.');
  await git('commit', '-m', 'new');
  const validate = (...args) => withResults(made.start(['validate', ...args, '--out', 'out']), join(made.root, 'out'));
  return { ...made, tree, git, old, validate };
}

t.test('a tree at a commit shares the builds of the tree itself', async (t) => {
  const { tree, old, build } = await project(t);
  const clean = await build();
  writeFiles(tree, { 'other.c': 'edited\n', 'untracked.c': '' });
  t.match(await build(['--kernel', './linux#HEAD']), { stdout: clean.stdout, compiled: undefined }, 'the same kernel');
  t.match(await build(['--kernel', `./linux#${old}`]), { compiled: 1, image: /second\n.*\nother\n/s });
  t.match(await build(), { compiled: 2, image: /newer\n.*\nedited\n/s });
  t.match(await build(['--kernel', './linux#nope']), { exitCode: 2, stderr: /with a commit "nope"/ });
});

// The tiny tree cannot boot, so these patches fit nothing; the reason shows what they were tried on.
t.test('base-commit is honoured where the source has it', async (t) => {
  const { root, tree, git, old, validate } = await project(t);
  const stated = (commit) => `${mainPatch('absent', 'second')}\nbase-commit: ${commit}\n`;
  writeFiles(root, {
    known: stated(old),
    unknown: stated('1'.repeat(40)),
    'kernrig.yaml': `mirrors: { next: "file://${tree}" }`,
  });
  await git('tag', 'next-20260101');
  const [onOld, onNew] = [/applied already/, /does not fit/];
  const cases = [
    ['known', './linux', onOld, /go on the base-commit/],
    ['known', 'next', onOld, /go on the base-commit/],
    ['known', `git+${tree}#master`, onOld, /go on the base-commit/],
    ['known', 'next-20260101', onNew, /is pinned/],
    ['unknown', './linux', onNew, /does not have the base-commit 111111111111/],
    ['unknown', 'next', onNew, /does not have the base-commit/],
  ];
  for (const [file, kernel, message, note] of cases)
    t.match(
      await validate(file, '--kernel', kernel),
      { exitCode: 1, results: { tests: [{ message }], validation: { notes: [note] } } },
      `${file}, ${kernel}`,
    );
});

t.test(
  'a series that does not apply is refused before any build, and a base that does not is no fault of its',
  async (t) => {
    const { root, validate } = await project(t, {
      'kernrig.yaml': 'kernel: ./linux\npatches: [own.patch]',
      'own.patch': mainPatch('newer', 'ours'),
      'theirs.patch': mainPatch('newer', 'theirs'),
      'other.patch': '--- a/other.c\n+++ b/other.c\n@@ -1 +1 @@\n-other\n+A\n',
    });
    const run = await validate('theirs.patch');
    t.match(run, {
      exitCode: 1,
      stdout: /main.c: hunk 1 .* conflicts with the project's own patch own.patch\n.*the series does not apply$/s,
    });
    t.notMatch(run.stderr, /building/);
    t.match(readFileSync(join(run.out, 'junit.xml'), 'utf8'), /tests="1" failures="1"/);

    writeFiles(root, { 'own.patch': mainPatch('absent', 'x') });
    t.match(await validate('other.patch'), {
      exitCode: 3,
      stderr: /the base cannot be built.*own.patch does not apply/,
    });
    writeFiles(root, { 'own.patch': mainPatch('newer', 'run: echo "main.c:2:1: error: broken" >&2; exit 1') });
    t.match(await validate('other.patch'), {
      exitCode: 3,
      stderr: /the base cannot be built.*error: broken/s,
      results: { changes: { length: 0 } },
    });
  },
);
