import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import t from 'tap';
import { packageFile } from '../../base/package-files.js';
import { assertPassed, folderWith, greeter, kernrig, runSuite } from '../../testing/cli.js';

const folder = folderWith(t, { 'notes.txt': 'mine' });
const file = join(folder, 'saved kernel');
const save = (path) => kernrig(['build', '--save', path], { cwd: packageFile() });
const saved = await save(file);
const sha256 = async (path) => (await execa('sha256sum', [path])).stdout.slice(0, 64);
const open = (path) => kernrig(['build', '--kernel', path], { cwd: folder });

t.test('a saved kernel builds and runs a module, and both sides print its checksum', async (t) => {
  const suite = `modules: [${greeter}]\ntests: [{ name: t, steps: [log: "hello, kernel"] }]`;
  const run = await runSuite(t, suite, { args: ['--kernel', file] });
  assertPassed(t, run);
  t.match(run.named('t').kernel, { profile: 'preempt', source: /saved kernel, built from debian:/ });
  const env = { KERNRIG_CACHE: folderWith(t) };
  const { stderr } = await kernrig(['build', '--kernel', file], { cwd: folder, env });
  for (const text of [saved.stderr, stderr]) t.match(text, `SHA-256 is ${await sha256(file)}`);
});

t.test('a damaged file is refused', async (t) => {
  const bytes = readFileSync(file);
  const flipped = Buffer.from(bytes);
  flipped[bytes.length >> 1] ^= 1;
  const newer = Buffer.from(bytes.toString('latin1').replace('"version":1', '"version":2'), 'latin1');
  for (const [content, why] of [
    [flipped, /is damaged: its checksum does not match/],
    [bytes.subarray(0, bytes.length >> 1), /is damaged: .*Unexpected EOF/],
    [newer, /was saved by a newer kernrig/],
  ]) {
    const copy = join(folderWith(t), 'copy');
    writeFileSync(copy, content);
    t.match(await open(copy), { exitCode: 2, stderr: why });
  }
});

t.test('a file with a link in it is refused', async (t) => {
  const cwd = folderWith(t, { bzImage: '', vmlinux: '', 'options.json': '', 'headers.tar': '' });
  mkdirSync(join(cwd, 'modules'));
  symlinkSync(join(folder, 'notes.txt'), join(cwd, 'config'));
  await execa('sh', ['-c', 'tar czf kernel.tar.gz *'], { cwd });
  const description = JSON.parse((await execa('tar', ['xOf', file, 'kernrig-kernel.json'])).stdout);
  const changed = { ...description, sha256: await sha256(join(cwd, 'kernel.tar.gz')) };
  writeFileSync(join(cwd, 'kernrig-kernel.json'), JSON.stringify(changed));
  await execa('tar', ['cf', 'linked', 'kernrig-kernel.json', 'kernel.tar.gz'], { cwd });
  t.match(await open(join(cwd, 'linked')), { exitCode: 2, stderr: /its config is not a plain file/ });
});

t.test("--save does not overwrite the user's file", async (t) => {
  t.match(await save(join(folder, 'notes.txt')), { exitCode: 2, stderr: /exists already/ });
  t.equal(readFileSync(join(folder, 'notes.txt'), 'utf8'), 'mine');
  t.match(await save(join(folder, 'none/file')), { exitCode: 2, stderr: /no such folder/ });
});
