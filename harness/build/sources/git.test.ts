import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { writeFiles } from '../../testing/cli.js';
import { filesUnder, testGit } from '../../testing/git.js';
import { tinyProject } from '../../testing/tiny-kernel.js';

t.test('git sources, on a mirror whose history is rewritten', async (t) => {
  const { root, build } = tinyProject(t);
  // A URL is fetched from, and a path is read in place.
  writeFiles(root, {
    'kernrig.yaml': `mirrors: { next: "file://${root}/linux", mainline: ./linux, stable: ./nowhere }`,
  });
  const git = testGit(join(root, 'linux'));
  async function publish(tag, ...flags) {
    writeFiles(root, { 'linux/other.c': `${tag}\n` });
    await git('add', '.');
    await git('commit', '--message', tag, ...flags);
    await git('tag', '--annotate', '--message', tag, tag);
    return git('rev-parse', 'HEAD');
  }
  await git('init', '--initial-branch=master');
  const release = await publish('v7.3');
  const first = await publish('next-20261223');
  t.match(await build(['--kernel', 'next']), {
    compiled: 2,
    image: /next-20261223/,
    stderr: `from next-20261223 at ${first}`,
  });

  const second = await publish('next-20261224', '--amend');
  t.match(await build(['--kernel', 'next']), {
    compiled: 1,
    image: /next-20261224/,
    stderr: `from next-20261224 at ${second}`,
  });
  for (const source of ['next-20261223', 'mainline', 'git+./linux#master', `git+./linux#${first}`]) {
    t.has(
      await build(['--kernel', source]),
      { exitCode: 0, compiled: undefined },
      `${source} is a commit that is built already`,
    );
  }
  t.match(await build(['--kernel', 'v7.3']), { compiled: 2, image: /v7.3/, stderr: release });

  t.match(await build(['--kernel', 'next-20260101']), { exitCode: 2, stderr: /has no branch or tag "next-20260101"/ });
  t.match(
    await build(['--kernel', 'v7.3.8']),
    { exitCode: 3, stderr: /cannot reach .*nowhere/ },
    'a source is never swapped for another',
  );
});

t.test('a folder and its commits share a build tree, and neither is left stale by the other', async (t) => {
  const { root, build } = tinyProject(t);
  const git = testGit(join(root, 'linux'));
  await git('init');
  await git('add', '.');
  await git('commit', '--message', 'one');
  writeFiles(root, { 'linux/other.c': 'committed\n' });
  await git('commit', '--all', '--message', 'two');
  const [two, one] = (await git('rev-list', 'HEAD')).split('\n');
  writeFiles(root, { 'linux/other.c': 'edited\n', 'linux/untracked.h': '' });
  t.match(await build(), { compiled: 2, image: /edited/ });
  t.match(await build(['--kernel', `git+./linux#${two}`]), { compiled: 1, image: /committed/ });
  const copied = () => readdirSync(join(root, 'cache/trees'), { recursive: true }).join('\n');
  t.notMatch(copied(), 'untracked.h');
  t.notMatch(copied(), /\.pack$|objects\/[0-9a-f]{2}\//m, 'no object of a local repository is copied');

  writeFiles(root, { 'linux/untracked.h': 'only this changes' });
  t.match(await build(), { compiled: 1, image: /edited/ });
  t.match(await build(['--kernel', `git+./linux#${one}`]), { compiled: 1, image: /^other$/m });
});

t.test('a partial clone is not written to', async (t) => {
  const { root, build } = tinyProject(t);
  const git = testGit(join(root, 'linux'));
  await git('init');
  await git('config', 'uploadpack.allowFilter', 'true');
  await git('add', '.');
  await git('commit', '--message', 'one');
  await git('clone', '--no-checkout', '--filter=blob:none', `file://${root}/linux`, '../partial');
  const before = filesUnder(join(root, 'partial'));
  t.match(await build(['--kernel', 'git+./partial']), { exitCode: 0, image: /^other$/m });
  t.same(filesUnder(join(root, 'partial')), before);
});
