import { cpSync, lstatSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { packageFile } from '../harness/base/package-files.js';
import { folderWith, greeter, withResults } from '../harness/testing/cli.js';

// A dependency of testcontainers builds an optional addon, for which node-gyp would download Node's headers.
const env = { NODE_OPTIONS: '', npm_config_nodedir: join(process.execPath, '../..') };

/** Runs a program in a user's project, without the loader that tap adds to every child process. */
export const runIn = (cwd, program, args, options = {}) =>
  execa(program, args, { cwd, env, stdin: 'ignore', ...options });

/** Makes a user's project with one suite. It uses this repository's patch, so its kernel is already in the cache. */
export function userProject(t, files = {}) {
  const cwd = folderWith(t, {
    'package.json': '{ "private": true, "type": "module" }',
    'kernrig.yaml': 'profile: preempt\npatches: [./theirs.patch]',
    'theirs.patch': readFileSync(packageFile('kernel-configs/patches/mysyscall.patch')),
    'suites/greeter.yaml': 'modules: [../greeter]\ntests: [{ name: greets, steps: [log: "hello, kernel"] }]',
    ...files,
  });
  cpSync(greeter, join(cwd, 'greeter'), { recursive: true });
  return cwd;
}

const changeTimes = (folder) =>
  ['.', ...readdirSync(folder, { recursive: true })].map((path) => `${path} ${lstatSync(join(folder, path)).ctimeMs}`);

/** Asserts that the command installed in a project passes its suite, and changes no file of the package. */
export async function assertCommandWorks(t, cwd) {
  const installed = join(cwd, 'node_modules/kernrig');
  const before = changeTimes(installed);
  const started = runIn(cwd, 'npx', ['--offline', '--no-install', 'kernrig', 'run', '--out', 'out'], { reject: false });
  const run = await withResults(started, join(cwd, 'out'));
  t.match(run, { exitCode: 0, results: { tests: [{ status: 'pass', kernel: { profile: 'preempt' } }] } }, 'it passes', {
    stderr: run.stderr,
  });
  t.strictSame(changeTimes(installed), before, 'and writes nothing into its own folder');
}
