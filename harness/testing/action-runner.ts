import {
  chmodSync,
  cpSync,
  existsSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { join, resolve } from 'node:path';
import { execa } from 'execa';
import { parse } from 'yaml';
import { packageFile } from '../base/package-files.js';
import { writeFiles } from './cli.js';

// Emulates the parts of GitHub's runner that action.yml uses. Shell steps run as written, the cache and the artifacts
// are local folders, and `sudo` only records its arguments.

/** Evaluates an expression of action.yml as JavaScript. Names may have hyphens, and a missing value is ''. */
function evaluate(expression, contexts) {
  const get = (path) => path.split('.').reduce((value, key) => value?.[key], contexts) ?? '';
  const code = expression.replace(/'[^']*'|\b(?:inputs|steps|runner|job|strategy)\b[\w.-]*/g, (word) =>
    word.startsWith("'") ? word : `get('${word}')`,
  );
  return new Function('get', 'always', 'toJSON', `return ${code}`)(get, () => true, JSON.stringify);
}

function readOutputs(file) {
  const blocks = readFileSync(file, 'utf8').matchAll(/^([\w-]+)<<(.+)\n([\s\S]*?)\n\2$/gm);
  return Object.fromEntries([...blocks].map(([, name, , value]) => [name, value]));
}

const actions = {
  'actions/setup-node': () => ({}),
  'actions/cache/restore'({ key, path, 'restore-keys': prefix }, { store, mustHit }) {
    const age = (name) => statSync(join(store, name)).mtimeMs;
    const matching = readdirSync(store).filter((name) => name.startsWith(prefix));
    const hit = existsSync(join(store, key)) ? key : matching.sort((a, b) => age(b) - age(a))[0];
    if (mustHit && !hit) throw new Error(`the cache lacks ${key}, and a whole kernel would be built`);
    for (const [at, folder] of hit ? path.split('\n').entries() : [])
      cpSync(join(store, hit, `${at}`), folder, { recursive: true });
    return { 'cache-matched-key': hit ?? '' };
  },
  'actions/cache/save': ({ key, path }, { store }) => saveCache(store, key, path.split('\n')),
  'actions/upload-artifact': ({ name, path }, { store }) =>
    cpSync(path, join(store, 'artifacts', name), { recursive: true }),
};

/** Keeps folders under a key, as actions/cache/save does. */
export function saveCache(store, key, folders) {
  for (const [at, folder] of folders.entries()) cpSync(folder, join(store, key, `${at}`), { recursive: true });
}

/**
 * Runs the action in `job.workspace`, with `job.store` as GitHub's cache and artifacts. Returns the names of the steps
 * that ran, their log, the action's outputs, the job summary and the first nonzero exit code.
 */
export async function runAction(given, job) {
  const { workspace, store, actionPath = packageFile(), environment = 'github-hosted', container } = job;
  const action = parse(readFileSync(join(actionPath, 'action.yml'), 'utf8'));
  const temp = mkdtempSync(join(store, 'runner-'));
  writeFiles(temp, { 'bin/sudo': `#!/bin/sh\n{ echo "$*"; cat; } >> '${temp}/sudo'\n`, sudo: '', summary: '' });
  chmodSync(join(temp, 'bin/sudo'), 0o755);
  const defaults = Object.entries(action.inputs).map(([name, input]) => [name, input.default ?? '']);
  const inputs = { ...Object.fromEntries(defaults), ...given };
  const contexts = { inputs, steps: {}, runner: { environment }, job: { container } };
  const fill = (text) => `${text}`.replace(/\$\{\{(.*?)\}\}/g, (_, expression) => evaluate(expression, contexts));
  const filled = (map = {}) => Object.fromEntries(Object.entries(map).map(([key, value]) => [key, fill(value)]));
  const seen = { ran: [], log: '', exitCode: 0 };

  async function shell(step) {
    for (const name of ['output', 'script']) writeFileSync(join(temp, name), name === 'script' ? fill(step.run) : '');
    const env = {
      ...job.env,
      PATH: `${temp}/bin:${process.env.PATH}`,
      NODE_OPTIONS: '',
      GITHUB_ACTION_PATH: actionPath,
      GITHUB_JOB: 'test',
      GITHUB_OUTPUT: join(temp, 'output'),
      GITHUB_STEP_SUMMARY: join(temp, 'summary'),
      GITHUB_WORKSPACE: workspace,
      RUNNER_TEMP: temp,
      ...filled(step.env),
    };
    const cwd = resolve(workspace, fill(step['working-directory'] ?? '.'));
    const args = ['--noprofile', '--norc', '-eo', 'pipefail', join(temp, 'script')];
    const { all, exitCode } = await execa(step.shell, args, { cwd, env, stdin: 'ignore', all: true, reject: false });
    seen.log += `${all}\n`;
    seen.exitCode ||= exitCode;
    return readOutputs(join(temp, 'output'));
  }

  for (const step of action.runs.steps) {
    const condition = step.if ?? 'true';
    if ((seen.exitCode !== 0 && !condition.includes('always()')) || !evaluate(condition, contexts)) continue;
    seen.ran.push(step.name ?? step.uses);
    const outputs = step.uses ? actions[step.uses.split('@')[0]](filled(step.with), job) : await shell(step);
    contexts.steps[step.id] = { outputs };
  }
  const outputs = Object.fromEntries(Object.entries(action.outputs).map(([name, { value }]) => [name, fill(value)]));
  const [summary, sudo] = ['summary', 'sudo'].map((name) => readFileSync(join(temp, name), 'utf8'));
  return { ...seen, outputs, summary, sudo };
}
