import { join } from 'node:path';
import { execa } from 'execa';
import t from 'tap';
import { writeFiles } from '../../testing/cli.js';
import { tinyProject } from '../../testing/tiny-kernel.js';

t.test('git sources, on a mirror whose history is rewritten', async (t) => {
  const { root, build } = tinyProject(t, {
    'kernrig.yaml': 'mirrors: { next: ./linux, mainline: ./linux, stable: ./nowhere }',
  });
  const git = async (...args) =>
    (
      await execa('git', ['-c', 'user.name=test', '-c', 'user.email=test@example.com', ...args], {
        cwd: join(root, 'linux'),
      })
    ).stdout;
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
  t.match(await build(['--kernel', 'v7.3']), { compiled: 1, image: /v7.3/, stderr: release });

  t.match(await build(['--kernel', 'next-20260101']), { exitCode: 2, stderr: /has no branch or tag "next-20260101"/ });
  t.match(
    await build(['--kernel', 'v7.3.8']),
    { exitCode: 3, stderr: /cannot reach .*nowhere/ },
    'a source is never swapped for another',
  );
});
