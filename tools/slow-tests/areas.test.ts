import { execa } from 'execa';
import t from 'tap';
import { packageFile } from '../../harness/base/package-files.js';
import { testFiles } from '../test-files.js';
import { areas, isInArea } from './areas.js';

const files = testFiles('slow');
const main = (...args) =>
  execa(process.execPath, [packageFile('dist/tools/slow-tests/main.js'), ...args], {
    env: { NODE_OPTIONS: '' },
    reject: false,
  });

t.test('every slow test is in exactly one area', async (t) => {
  for (const file of files) t.equal(areas.filter((area) => isInArea(file, area)).length, 1, file);
});

t.test('every prefix matches a slow test', async (t) => {
  for (const prefix of areas.flatMap(({ prefixes }) => prefixes))
    t.ok(
      files.some((file) => file.startsWith(prefix)),
      prefix,
    );
});

t.test('no name selects every area, and a name selects one', async (t) => {
  t.strictSame(JSON.parse((await main('--matrix')).stdout), { include: areas });
  const { include } = JSON.parse((await main('--matrix', 'runner')).stdout);
  t.strictSame(include, [areas.find(({ name }) => name === 'runner')]);
});

t.test('a wrong name fails, and lists the areas', async (t) => {
  t.match(await main('runer'), { exitCode: 1, stdout: /^$/, stderr: areas.map(({ name }) => name).join(', ') });
});
