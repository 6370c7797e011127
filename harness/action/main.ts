import { randomUUID } from 'node:crypto';
import { appendFileSync, existsSync, mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command } from 'commander';
import { digest } from '../base/digest.js';
import { classifyError } from '../base/errors.js';
import { artifactsInside } from '../build/cache/kernel-keys.js';
import { annotateRun } from '../report/ci/annotations.js';
import { reporters } from '../report/reporters.js';
import { type Kernels, kernelsOfCheck, kernelsOfSuites } from '../workflows/cache-key.js';
import { matrixJobs } from '../workflows/matrix.js';
import { runProgram } from '../workflows/setup/entry-point.js';
import { declare, sharedCommands } from '../workflows/setup/flags.js';
import { artifactName, commandOf, type Inputs } from './inputs.js';

// The steps of action.yml. They get the inputs as JSON in the environment, so that no input becomes part of a script.

const { KERNRIG_INPUTS = '{}', GITHUB_JOB, GITHUB_OUTPUT = '/dev/stdout', RUNNER_TEMP = tmpdir() } = process.env;
const inputs: Inputs = JSON.parse(KERNRIG_INPUTS);

function setOutputs(outputs: Record<string, string>): void {
  const end = randomUUID();
  for (const [name, value] of Object.entries(outputs))
    appendFileSync(GITHUB_OUTPUT, `${name}<<${end}\n${value}\n${end}\n`);
}

async function kernelsOf(command: Command, signal: AbortSignal): Promise<Kernels | undefined> {
  const options = command.opts();
  if (command.name() === 'run') return kernelsOfSuites(command.args, options, signal);
  if (command.name() === 'validate') return kernelsOfSuites(options.suite ?? [], options, signal);
  return command.name() === 'check' ? kernelsOfCheck(command.args, options, signal) : undefined;
}

/** Checks the inputs and the suites, and tells the later steps what to restore, run, save and upload. */
async function plan(signal: AbortSignal): Promise<void> {
  const commands = sharedCommands(reporters);
  const { name, words } = commandOf(inputs, Object.keys(commands) as (keyof typeof commands)[]);
  const command = declare(new Command(name).exitOverride(), commands[name]).parse(words, { from: 'user' });
  if (name === 'matrix') return setOutputs({ matrix: JSON.stringify(await matrixJobs(command.opts(), signal)) });
  const { key = '', folders = [] } = (await kernelsOf(command, signal)) ?? {};
  const results = mkdtempSync(join(RUNNER_TEMP, 'kernrig-'));
  // The step "Run" passes these arguments to bin/kernrig.js.
  const args = [name, '--reporter=github', `--out=${results}`, ...words];
  writeFileSync(`${results}.args`, args.map((word) => `${word}\0`).join(''));
  setOutputs({ results, artifact: artifactName(inputs, GITHUB_JOB, process.env.KERNRIG_JOB_INDEX) });
  // A runner that keeps its disk between jobs may have the kernels already.
  if (!folders.every((folder) => existsSync(folder))) setOutputs({ key, kernels: folders.join('\n') });
}

/**
 * Names the cache entry to save, once all kernels are built. GitHub never changes an entry, and a kernel's folder gains
 * further kernels when a module comes to use other symbols. So the name also covers what the folders hold.
 */
function nameCache(key: string, folders: string[]): void {
  if (!folders.every((folder) => existsSync(folder))) return;
  setOutputs({ key: `${key}-${digest(folders.map(artifactsInside))}` });
}

function steps(signal: AbortSignal): Command {
  const program = new Command().exitOverride();
  program.command('plan').action(() =>
    plan(signal).catch((error) => {
      process.stdout.write(annotateRun(classifyError(error).message));
      throw error;
    }),
  );
  program
    .command('built <key> <kernels>')
    .action((key: string, kernels: string) => nameCache(key, kernels.split('\n')));
  return program;
}

await runProgram(process.argv, steps);
