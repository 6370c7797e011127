import { randomUUID } from 'node:crypto';
import { existsSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { readIfThere } from '../../host/whole-file.js';
import { isAlive, until, writeFiles } from '../../testing/cli.js';
import { tinyProject } from '../../testing/tiny-kernel.js';

/** A project whose compiler stalls in the middle of main.o until `release` is called. */
function stallingProject(t) {
  const project = tinyProject(t);
  // The gate is a file of the copied source, which the sandbox shows. The compiler's own pid means nothing outside it.
  const [name, trees] = [`stalled-${randomUUID()}`, join(project.root, 'cache/trees')];
  const stall = `run: [ -e open ] || exec sh -c 'until [ -e gate ]; do sleep 0.05; done' ${name}\n`;
  writeFiles(project.root, { 'linux/main.c': stall });
  const compilers = () => readdirSync('/proc').filter((pid) => readIfThere(`/proc/${pid}/cmdline`)?.includes(name));
  return {
    ...project,
    release: () => writeFileSync(join(trees, readdirSync(trees)[0], 'src/gate'), ''),
    async stalled() {
      await until(() => compilers().length > 0);
      return compilers();
    },
  };
}

for (const [signal, exitCode] of [
  ['SIGINT', 130],
  ['SIGTERM', 143],
  ['SIGKILL', undefined],
]) {
  t.test(`${signal} during make leaves no compiler, and no half-written object to be trusted`, async (t) => {
    const { root, start, build, stalled, release } = stallingProject(t);
    writeFiles(root, { 'linux/open': '' });
    await build();
    rmSync(join(root, 'linux/open'));
    writeFiles(root, { 'linux/include/version.h': 'version two\n' });
    const running = start(['build']);
    const compilers = await stalled();
    process.kill(running.pid, signal);
    t.equal((await running).exitCode, exitCode);
    await until(() => !compilers.some(isAlive));
    release();
    t.match(await build(), { exitCode: 0, image: /^run: .*\nversion two\nother\n/ });
  });
}

t.test('two runs that share a cache build once', async (t) => {
  const { start, stalled, release } = stallingProject(t);
  const first = start(['build']);
  await stalled();
  const second = start(['build']);
  await new Promise((resolve) => second.stderr.on('data', (text) => /waiting for another run/.test(text) && resolve()));
  release();
  t.match(await first, { exitCode: 0, stderr: /files? compiled/ });
  t.match(await second, { exitCode: 0, stdout: (await first).stdout });
  t.notMatch((await second).stderr, /building/);
});

t.test('pruning spares what is in use', async (t) => {
  const { start, stalled, release } = stallingProject(t);
  const running = start(['build']);
  await stalled();
  t.match(await start(['cache', 'prune', '--all']), {
    exitCode: 0,
    stdout: /in use, so kept: linux tree.*removed 0 /s,
  });
  release();
  t.equal((await running).exitCode, 0);
  t.match((await start(['cache'])).stdout, /kernel +the preempt kernel from/);
  t.match((await start(['cache', 'prune'])).stdout, /removed 0 /, 'nothing is 30 days old');
  t.match(await start(['cache', 'prune', '--all', '--older-than', '7']), {
    exitCode: 2,
    stderr: /cannot be used with/,
  });
  t.match((await start(['cache', 'prune', '--all'])).stdout, /removed 2 /);
});

t.test('a cap drops what was used least lately', async (t) => {
  const { root, start, build } = tinyProject(t);
  await start(['cache', 'cap', '1k']);
  const first = await build();
  t.ok(existsSync(first.stdout), 'but never what the run itself made');
  writeFiles(root, { 'linux/other.c': 'changed\n' });
  const second = await build();
  t.strictSame([existsSync(first.stdout), existsSync(second.stdout)], [false, true]);
  t.match(await start(['cache', 'cap', '20']), { exitCode: 2, stderr: /needs a unit/ });
});
