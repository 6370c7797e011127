import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import t from 'tap';
import { folderWith } from '../../testing/cli.js';
import { tryLock } from '../lock.js';
import { sweepAfterTool } from './sweep.js';

const oddFiles = async (cwd) =>
  (await execa('find', '. ! -type f ! -type d -printf %f\\n'.split(' '), { cwd })).stdout.split('\n').sort();

t.test('only the symlinks that stay in the folder are left', async (t) => {
  const out = join(folderWith(t, { 'out/a/b/file': '' }), 'out');
  const sweep = sweepAfterTool({ writes: [out] });
  const script = `
    ln -s ../.. a/b/top; ln -s "$PWD/a/b/file" absolute; ln -s a/absent dangling
    ln -s ../../.. a/b/above; ln -s a/b/top/.. chained; ln -s "$PWD-twin" twin; ln -s ../out/a back; mkfifo fifo
    odd=$(printf '\\377'); mkdir "$odd"; ln -s / "$odd/$odd"
    mkdir locked; ln -s / locked/root; chmod 0 locked
    for i in $(seq 25); do name=$(printf %0200d "$i"); mkdir "$name"; cd -P "$name"; done; ln -s / deep`;
  await execa('bash', ['-ec', script], { cwd: out });
  sweep();
  t.strictSame(await oddFiles(out), ['absolute', 'dangling', 'top']);
});

t.test('a mirror keeps its links to the source, and nothing beside it links through them', async (t) => {
  const root = folderWith(t, { 'src/file': '', 'out/shadow/own': '' });
  const [src, out] = [join(root, 'src'), join(root, 'out')];
  const sweep = sweepAfterTool({ reads: [src], writes: [out], mirror: join(out, 'shadow') });
  await execa('sh', ['-ec', `ln -s ${src}/file shadow/file; ln -s ${root} shadow/up; ln -s shadow/file log`], {
    cwd: out,
  });
  sweep();
  t.strictSame(await oddFiles(out), ['file']);
});

t.test('the next tool under a lock gets its links back, unless the folder is another one', async (t) => {
  const root = folderWith(t, { 'out/file': '', 'original/file': '' });
  using lock = await tryLock(join(root, 'lock'));
  const paths = { writes: [join(root, 'out')] };
  const isThere = () => !!lstatSync(join(root, 'out/headers'), { throwIfNoEntry: false });
  const first = sweepAfterTool(paths, lock);
  await execa('ln', ['-s', '/usr/include', 'out/headers'], { cwd: root });
  first();
  t.notOk(isThere());
  const second = sweepAfterTool(paths, lock);
  t.ok(isThere());
  second();
  await execa('sh', ['-c', 'rm -r out && mv original out'], { cwd: root });
  sweepAfterTool(paths, lock);
  t.notOk(isThere());
});
