import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { execa } from 'execa';
import { packageFile } from '../base/package-files.js';

/** A small module with parameters that make it log, fail, warn or stay loaded. */
export const greeter = packageFile('harness/testing/greeter');

export function writeFiles(root, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content);
  }
}

/** Creates a temporary folder with these files, and removes it when the test ends. */
export function folderWith(t, files = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'kernrig-test-')));
  t.teardown(() => rmSync(root, { recursive: true, force: true }));
  writeFiles(root, files);
  return root;
}

/** Starts the real command, with no terminal and no stdin, and without the loader that tap puts into every child. */
export function kernrig(args, options = {}) {
  // Node reads extra certificates at every start, and no test speaks TLS.
  const env = { FORCE_COLOR: undefined, NODE_EXTRA_CA_CERTS: undefined, ...options.env };
  return execa('/usr/bin/env', ['-u', 'NODE_OPTIONS', process.execPath, packageFile('bin/kernrig.js'), ...args], {
    stdin: 'ignore',
    reject: false,
    ...options,
    env,
  });
}

/** Ends a process when the test ends. It is waited for, because it may still write to a folder that is removed next. */
export function endWithTest(t, child, signal = 'SIGTERM') {
  t.teardown(async () => {
    child.kill(signal);
    await child;
  });
}

/** Waits for a kernrig process and reads its results.json. `named` looks up a test by name. */
export async function withResults(started, out) {
  const ended = await started;
  const file = join(out, 'results.json');
  const results = existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : undefined;
  return { ...ended, out, results, named: (name) => results.tests.find((test) => test.name === name) };
}

export function runPaths(t, paths, args = [], options = {}) {
  const out = join(folderWith(t), 'out');
  return withResults(
    kernrig(['run', ...paths, '--config', packageFile('kernrig.yaml'), '--out', out, ...args], options),
    out,
  );
}

/** Runs a suite, given as text, on this project's kernel. `files` are written beside it. */
export async function runSuite(t, yaml, { args = [], files = {}, env = {} } = {}) {
  const cwd = folderWith(t, { 'suite.yaml': yaml, ...files });
  return { ...(await runPaths(t, ['suite.yaml'], args, { cwd, env })), cwd };
}

export function assertPassed(t, { results, exitCode, stderr }) {
  for (const { status, suite, name, message } of results?.tests ?? []) {
    if (status === 'skip') t.match(message, /^(needs|a timing suite)/, `${suite} › ${name} is skipped: ${message}`);
    else t.equal(status, 'pass', `${suite} › ${name}`, { why: message });
  }
  t.equal(exitCode, 0, 'exit 0', { stderr });
}

export function assertFailures(t, run, patterns) {
  for (const [name, pattern] of Object.entries(patterns))
    t.match(run.named(name), { status: 'fail', message: pattern }, name);
}

/** Polls until the condition holds. The test runner's timeout is the only limit. */
export async function until(condition) {
  while (!condition()) await setTimeout(20);
}

/** Whether a process is running. A zombie is not. */
export function isAlive(pid) {
  try {
    return !/\) [ZX] /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}
