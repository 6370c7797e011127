import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { packageFile } from '../../base/package-files.js';
import { readProject } from '../../spec/project/project.js';
import { endWithTest, folderWith, kernrig, until, withResults } from '../cli.js';

// A `verify` module runs inside kernrig in the middle of a test, so it can pause the run at a known point.
const pausing = `import { existsSync, writeFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
export default async () => {
  writeFileSync('reached', '');
  while (!existsSync('resume')) await setTimeout(50);
  return true;
};`;

/** A step at which the run waits until `resume` is called. */
export const pauseStep = '{ run: "true", expect: { stdout: { verify: ./pause.mjs } } }';

/** A step that records one sample with the value 7. */
export const sampleStep = String.raw`{ measure: { run: "echo 7", parse: { pattern: '(?<value>\d)', metric: seven } } }`;

/** Creates a project that has this project's patches and one runner, `lab`. */
export function projectWith(t, lab, files = {}) {
  const { patches } = readProject(packageFile('kernrig.yaml'));
  return folderWith(t, {
    'kernrig.yaml': stringify({ profile: 'preempt', patches, runners: { lab } }),
    'suites/pause.mjs': pausing,
    ...files,
  });
}

/** Starts `kernrig run`, or another command, in such a project. `suite` is a suite's text; `args` may name others. */
export function startRun(t, lab, { command = 'run', suite, args = [], files = {}, env = {} }) {
  const cwd = projectWith(t, lab, { ...files, ...(suite && { 'suites/suite.yaml': suite }) });
  const out = join(cwd, 'out');
  const child = kernrig([command, '--out', out, ...args], { cwd, env });
  endWithTest(t, child, 'SIGKILL');
  let [stderr, over] = ['', false];
  child.stderr.on('data', (text) => {
    stderr += text;
  });
  const ended = withResults(child, out).finally(() => {
    over = true;
  });
  async function unlessOver(condition) {
    await until(() => over || condition());
    if (!condition()) throw new Error(`the run ended first:\n${(await ended).stdout}\n${stderr}`);
  }
  return {
    cwd,
    ended,
    kill: (signal) => child.kill(signal),
    /** `paused` waits until the run reaches `pauseStep`, and `said` until its stderr matches. */
    paused: () => unlessOver(() => existsSync(join(cwd, 'reached'))),
    said: (pattern) => unlessOver(() => pattern.test(stderr)),
    resume: () => writeFileSync(join(cwd, 'resume'), ''),
  };
}
