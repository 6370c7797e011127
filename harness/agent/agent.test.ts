import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import t from 'tap';
import { packageFile } from '../base/package-files.js';
import { folderWith, isAlive } from '../testing/cli.js';
import { Agent } from './agent.js';
import { lanes } from './protocol.js';

// The agent as an ordinary process on stdio, as it runs behind ssh. It only touches this folder.
const folder = folderWith(t);
const sources = readdirSync(packageFile('guest/agent')).filter((name) => name.endsWith('.c'));
const strict = ['-O2', '-Wall', '-Wextra', '-Wno-unused-parameter', '-Werror', '-pthread'];
await execa('gcc', [...strict, ...sources, '-o', join(folder, 'agent')], { cwd: packageFile('guest/agent') });

async function start(t) {
  const child = execa(join(folder, 'agent'), { cwd: folder, buffer: false, reject: false });
  t.teardown(() => child.stdin.end());
  const agent = new Agent(child.stdout, child.stdin);
  await agent.hello();
  async function run(line) {
    const chunks = [];
    const { ret } = await agent.call(lanes.test, {
      op: 'run',
      data: [line],
      onOutput: (_, bytes) => chunks.push(bytes),
    });
    return { ret, output: Buffer.concat(chunks) };
  }
  return { agent, child, run };
}

t.test('bytes go both ways unchanged', async (t) => {
  const { agent, run } = await start(t);
  const content = randomBytes(2.5 * 2 ** 20);
  t.equal(await agent.putFile(join(folder, 'a/b/file'), content, 0o644), 0);
  t.ok(readFileSync(join(folder, 'a/b/file')).equals(content));
  t.ok((await run('cat a/b/file')).output.equals(content));
});

t.test('a reset ends daemons, and the next test starts clean', async (t) => {
  const { agent, run } = await start(t);
  const daemon = Number((await run('setsid sleep 600 & echo $!')).output);
  t.ok(isAlive(daemon));
  void run('sleep 600');
  await agent.reset();
  t.notOk(isAlive(daemon));
  await agent.hello();
  t.equal((await run('exit 3')).ret, 3n << 8n);
});

t.test('when the host goes, so does all that the agent started', async (t) => {
  const { child, run } = await start(t);
  const daemon = Number((await run('setsid sleep 600 & echo $!')).output);
  child.stdin.end();
  t.equal((await child).exitCode, 0);
  t.notOk(isAlive(daemon));
});
