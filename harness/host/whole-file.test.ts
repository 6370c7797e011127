import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import t from 'tap';
import { folderWith } from '../testing/cli.js';

t.test('a write that does not fit is an error, and leaves the old file whole', async (t) => {
  const cwd = folderWith(t);
  const script = `
    import { writeWhole } from '${import.meta.resolve('./whole-file.js')}';
    writeWhole('file', 'old');
    writeWhole('file', 'new'.repeat(2 ** 20));`;
  const command = [process.execPath, '--input-type=module', '--eval', script];
  const line = 'unset NODE_OPTIONS; ulimit -f 64; exec "$@"';
  t.match(await execa('sh', ['-c', line, 'sh', ...command], { cwd, reject: false }), { exitCode: 1, stderr: /EFBIG/ });
  t.equal(readFileSync(join(cwd, 'file'), 'utf8'), 'old');
  t.strictSame(readdirSync(cwd), ['file']);
});
