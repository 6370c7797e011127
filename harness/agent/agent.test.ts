import { randomBytes } from 'node:crypto';
import { constants, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import t from 'tap';
import { packageFile } from '../base/package-files.js';
import { folderWith, isAlive } from '../testing/cli.js';
import { Agent } from './agent.js';
import { errnos } from './errno.js';
import { busyboxShell, runRequest } from './guest-shell.js';
import { workers } from './protocol.js';
import {
  closeCall,
  descriptor,
  inOut,
  input,
  openCall,
  output,
  pollCall,
  readCall,
  syscall,
  syscallDetails,
  writeCall,
} from './syscall.js';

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
    const { ret } = await agent.call(workers.test, {
      ...runRequest(line, { ...busyboxShell, path: process.env.PATH }),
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

t.test('a system call takes typed arguments', async (t) => {
  const { agent } = await start(t);
  const call = (request) => agent.call(workers.test, request);
  await call(openCall(7, 'file', constants.O_RDWR | constants.O_CREAT));
  t.equal((await call(writeCall(7, Buffer.from('abcdef')))).ret, 6n);
  t.equal((await call(syscall({ x86_64: 77, arm64: 46 }, [descriptor(7), 4]))).errno, 0, 'ftruncate');
  t.equal(`${(await call(readCall(7, 100, { offset: 1n }))).data}`, 'bcd');
  t.equal((await call(readCall(7, 1, { offset: 0n, address: 8n }))).errno, errnos.EFAULT);

  await call(syscall({ x86_64: 266, arm64: 36 }, [input('target'), -100, input('link')]));
  const readlink = (buffer) => call(syscall({ x86_64: 267, arm64: 78 }, [-100, input('link'), buffer, 100]));
  t.equal(`${(await readlink(inOut(9, Buffer.from('12345678')))).data}`, 'target78\0');
  const short = await readlink(output(4));
  t.equal(`${short.data}`, 'targ');
  t.match(syscallDetails(short.extra), { overrun: 2, bufferSize: 4 });

  const getresuid = await call(syscall({ x86_64: 118, arm64: 148 }, [inOut(4), inOut(1), inOut(4)]));
  t.equal(getresuid.data.length, 9);
  t.match(syscallDetails(getresuid.extra), { overrun: 3, bufferSize: 1 }, 'each buffer has its own guard');

  await call(closeCall(7));
  t.equal((await call(closeCall(7))).errno, errnos.EBADF);
  t.equal(syscallDetails((await call(pollCall(7, 1, 0))).extra).revents, 0x20, 'POLLNVAL');
  t.match(syscallDetails((await call(openCall(-1, '/dev/zero', 0))).extra), { major: 1, minor: 5 });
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
