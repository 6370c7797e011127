import { execa } from 'execa';
import t from 'tap';
import { streamProgress } from '../../host/progress.js';
import { folderWith, writeFiles } from '../../testing/cli.js';
import { Cache } from '../cache/cache.js';
import { findToolchain } from '../toolchain/toolchain.js';
import { buildProgram } from './programs.js';

t.test('a program follows the inputs that the preprocessor never sees', async (t) => {
  const answer = (value) => `.data\n.globl answer\nanswer: .long ${value}\n.section .note.GNU-stack\n`;
  const folder = folderWith(t, { 'main.c': 'extern int answer; int main(void) { return answer; }' });
  const [progress, { signal }] = [streamProgress(process.stderr), new AbortController()];
  using cache = new Cache(folderWith(t), progress, signal);
  const toolchain = await findToolchain();
  async function statusOf(sources, cflags = []) {
    const recipe = { name: 'p', sources: ['main.c', ...sources], cflags, folder };
    const { file } = await buildProgram(recipe, toolchain, { cache, progress, signal, jobs: 1 });
    return (await execa(file, { reject: false })).exitCode;
  }
  for (const value of [3, 4]) {
    writeFiles(folder, { 'a.s': answer(value) });
    await execa('sh', ['-c', 'mkdir -p lib && as -o a.o a.s && ar rc lib/liba.a a.o'], { cwd: folder });
    t.equal(await statusOf(['a.s']), value, 'assembly');
    t.equal(await statusOf([], ['a.o']), value, 'an object');
    t.equal(await statusOf([], ['-L', 'lib', '-la']), value, 'a library');
  }
});
