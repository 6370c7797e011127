import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { packageFile } from '../base/package-files.js';
import { requireProgram } from '../host/tools.js';
import { folderWith, kernrig, withResults, writeFiles } from '../testing/cli.js';
import { testGit } from '../testing/git.js';
import { tinyProject } from '../testing/tiny-kernel.js';

t.test('moving names are pinned, and a pin holds when its tree has moved', async (t) => {
  const { root, start, build } = tinyProject(t, {
    'kernrig.yaml': `mirrors: { next: ./linux, mainline: ./linux }
matrix: { kernel: [next, mainline, git+./linux#topic], profile: debug, shards: 2 }`,
  });
  const git = testGit(join(root, 'linux'));
  async function publish(tag) {
    writeFiles(root, { 'linux/other.c': `${tag}\n` });
    await git('add', '.');
    await git('commit', '--message', tag);
    await git('tag', tag);
    return git('rev-parse', 'HEAD');
  }
  await git('init', '--initial-branch=topic');
  const commit = await publish('next-20261223');

  const { stdout } = await start(['matrix']);
  t.notMatch(stdout, '\n', 'it is one line');
  const { include } = JSON.parse(stdout);
  const kernels = ['next-20261223', `mainline#${commit}`, `git+./linux#${commit}`];
  t.strictSame(
    include.map(({ name: _, ...job }) => job),
    kernels.flatMap((kernel) => ['1/2', '2/2'].map((shard) => ({ kernel, profile: 'debug', shard }))),
  );
  t.equal(include[3].name, `mainline#${commit.slice(0, 12)}, debug, 2/2`);
  await publish('next-20261224');
  t.match(await build(['--kernel', kernels[1]]), { image: /next-20261223/ });

  writeFiles(root, { 'kernrig.yaml': 'kernel: ./linux' });
  t.match(await start(['matrix']), { exitCode: 2, stderr: /kernrig.yaml has no "matrix"/ });
});

t.test('the jobs of a matrix, merged, are the run of the whole matrix', async (t) => {
  // The same compiler under another name makes another cell of the same kernel.
  const cwd = folderWith(t, {
    'kernrig.yaml': `patches: [${JSON.stringify(packageFile('kernel-configs/patches/mysyscall.patch'))}]
profile: preempt
matrix: { toolchain: [gcc, ${requireProgram('gcc')}], shards: 2 }`,
    'suites/a.yaml': `tests:
      - { name: one, steps: [run: echo one] }
      - { name: two, steps: [run: "false"] }
      - { name: three, requires: { kernel: <4 }, steps: [run: "true"] }`,
  });
  const start = (out, ...args) => withResults(kernrig([...args, '--out', out], { cwd }), join(cwd, out));
  const outline = ({ results }) =>
    results.tests.map(({ name, cell, status, log }) => [cell.toolchain, name, status, log]);

  const whole = await start('whole', 'run', '--matrix');
  t.equal(whole.exitCode, 1);
  t.match(whole.stdout, /\ngcc {2}\/\S+gcc\n✓ +✓ +a › one\n✗ +✗ +a › two\n- +- +a › three\n1\/2 +1\/2 +passed\n/);

  const { include } = JSON.parse((await kernrig(['matrix'], { cwd })).stdout);
  for (const [at, { kernel, toolchain, shard }] of include.entries())
    await start(`parts/${9 - at}`, 'run', '--kernel', kernel, '--toolchain', toolchain, '--shard', shard);
  const merged = await start('merged', 'report', '--matrix', 'parts');
  t.equal(merged.exitCode, 1);
  t.strictSame(outline(merged), outline(whole));
  t.match(readFileSync(join(merged.out, merged.results.tests[3].log), 'utf8'), '#   stdout:\n#   one\n');

  t.match(await start('short', 'report', '--matrix', 'parts/9', 'parts/8'), {
    exitCode: 2,
    stderr: /there are no results for the cell .*\/gcc$/,
    results: { complete: false },
  });
});
