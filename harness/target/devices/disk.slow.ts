// A machine with a disk costs a boot of the debug kernel.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { packageFile } from '../../base/package-files.js';
import { assertPassed, runSuite } from '../../testing/cli.js';

t.test('each test gets the disk afresh, and a file system that it left mounted is unmounted', async (t) => {
  const image = 'label'.padEnd(2 ** 16, '\0');
  const suite = `
profile: debug
vm: { disk: ./disk.img }
modules: [${packageFile('harness/testing/emptyfs')}]
tests:
  - name: round $n
    for: { n: [1, 2] }
    steps:
      - open: { path: /dev/vda, flags: [rdwr, sync], as: disk }
      - { read: { fd: disk, count: 5, offset: 0 }, expect: { data: label } }
      - write: { fd: disk, data: dirty, offset: 0 }
      - close: { fd: disk }
      - { run: mkdir 'a b'; head -c 5 /dev/vda; mount -t emptyfs /dev/vda 'a b', expect: { stdout: dirty } }
`;
  const run = await runSuite(t, suite, { files: { 'disk.img': image } });
  assertPassed(t, run);
  t.equal(readFileSync(join(run.cwd, 'disk.img'), 'utf8'), image, 'the image is not written to');
});
