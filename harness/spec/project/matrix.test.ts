import { join } from 'node:path';
import t from 'tap';
import { folderWith } from '../../testing/cli.js';
import { cellName, pairCells } from './cell.js';
import { matrixCells } from './matrix.js';
import { readProject } from './project.js';

const read = (matrix) =>
  readProject(join(folderWith(t, { 'kernrig.yaml': `matrix: ${matrix}` }), 'kernrig.yaml')).matrix;
const names = (matrix, replaced) => matrixCells(read(matrix), replaced).map((cell) => cellName(cell));

t.test('cells are every combination, less exclude, and then include', async (t) => {
  const matrix = `{ kernel: [next, v6.12], toolchain: [gcc, clang, gcc], exclude: { kernel: v6.12, toolchain: clang },
    include: [{ kernel: next, profile: KCSAN }, { kernel: next, toolchain: gcc }] }`;
  t.strictSame(names(matrix), ['next, gcc', 'next, clang', 'v6.12, gcc', 'next, kcsan']);
  t.strictSame(names(matrix, { kernel: ['v6.12'] }), ['v6.12, gcc', 'v6.12, kcsan'], 'an option replaces its axis');
  t.strictSame(names('{ include: [{ profile: debug }] }'), ['debug']);
  t.strictSame(names('{ cmdline: ["", nosmp] }'), ['default', 'nosmp']);
  t.strictSame(names('{ shards: 4 }'), ['default']);
});

t.test('mistakes are refused at their place', async (t) => {
  const mistakes = {
    '{ kernels: [next] }': /1:11: unknown key "kernels"; did you mean "kernel"/,
    '{ kernel: [next, 6.12] }': /1:26: "kernel" is "6.12".*write v6.12/,
    '{ profile: [debgu] }': /did you mean "debug"/,
    '{ arch: [arm] }': /"arch" .*arm64/,
    '{ kernel: [] }': /"kernel" is empty/,
    '{ toolchain: "gcc, clang" }': /"toolchain" .*write \[gcc, clang\]/,
    '{ toolchain: [gcc], exclude: [{ toolchain: clang }] }': /"exclude" has an entry that fits no cell/,
    '{ toolchain: [gcc], exclude: [{ toolchain: gcc }] }': /"exclude" leaves no cell/,
    '{ toolchain: [a, b], shards: 129 }': /more than 256 jobs/,
    '{ shards: 0 }': /"shards" must be from 1/,
    '[next]': /"matrix" must be a map/,
  };
  for (const [matrix, message] of Object.entries(mistakes)) t.throws(() => read(matrix), message, matrix);
});

t.test('a cell is paired with itself, or else with another state of its kernel', async (t) => {
  const pair = (...lists) =>
    pairCells(...lists.map((kernels) => kernels.map((kernel) => ({ kernel })))).map((it) => it?.kernel);
  const pinned = ['debian:6.12', 'debian:7.3', `mainline#${'a'.repeat(40)}`, 'next-20261224', 'v6.12.1'];
  t.strictSame(pair(['debian', 'debian:6.12', 'mainline', 'next-20261223', 'v6.12.2'], pinned), [
    'debian:7.3',
    'debian:6.12',
    pinned[2],
    'next-20261224',
    undefined,
  ]);
  t.strictSame(pair(['debian:6.1'], ['debian:6.12']), [undefined], 'another series is another kernel');
  t.strictSame(pair(['git+u#one'], ['git+u#two']), [undefined], 'and so is another branch');
  t.strictSame(pairCells([{ kernel: 'next', profile: 'debug' }], [{ kernel: 'next-20261224' }]), [undefined]);
});

t.test('two commits of one folder are two cells', async (t) => {
  const cells = matrixCells(read('{ kernel: [".#v6.1", ".#v6.12"] }'));
  t.strictSame(
    cells.map(({ kernel }) => kernel.split('#')[1]),
    ['v6.1', 'v6.12'],
  );
});
