import { randomUUID } from 'node:crypto';
import { appendFileSync, existsSync, mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command } from 'commander';
import { blame } from '../base/errors.js';
import type { KernelKeys } from '../build/cache/survey.js';
import { kernelsOfCheck, kernelsOfSuites } from '../cli/cache-key.js';
import { main } from '../cli/main.js';
import { matrixJobs } from '../cli/matrix.js';
import { createProgram } from '../cli/program.js';
import { annotateRun } from '../report/ci/annotations.js';
import { artifactName, commandOf, type Inputs } from './inputs.js';

// The steps of action.yml. They get the inputs as JSON in the environment, so that none is ever part of a script.

const { KERNRIG_INPUTS = '{}', GITHUB_JOB, GITHUB_OUTPUT = '/dev/stdout', RUNNER_TEMP = tmpdir() } = process.env;
const inputs: Inputs = JSON.parse(KERNRIG_INPUTS);

function setOutputs(outputs: Record<string, string>): void {
  const end = randomUUID();
  for (const [name, value] of Object.entries(outputs))
    appendFileSync(GITHUB_OUTPUT, `${name}<<${end}\n${value}\n${end}\n`);
}

/** Reads the command's words as the command would, without running it. */
function readCommand(signal: AbortSignal): Command {
  const { name, words } = commandOf(inputs);
  const command = createProgram(signal, () => {}).commands.find((it) => it.name() === name) as Command;
  return command.action(() => {}).parse(words, { from: 'user' });
}

async function kernelsOf(command: Command, signal: AbortSignal): Promise<KernelKeys['kernels'] | undefined> {
  const options = command.opts();
  if (command.name() === 'run') return kernelsOfSuites(command.args, options, signal);
  if (command.name() === 'validate') return kernelsOfSuites(options.suite ?? [], options, signal);
  return command.name() === 'check' ? kernelsOfCheck(options, signal) : undefined;
}

/** Finds what is wrong with the inputs or the suites, and names what the later steps restore, save and upload. */
async function plan(signal: AbortSignal): Promise<void> {
  const command = readCommand(signal);
  if (command.name() === 'matrix')
    return setOutputs({ matrix: JSON.stringify(await matrixJobs(command.opts(), signal)) });
  const { key = '', folders = [] } = (await kernelsOf(command, signal)) ?? {};
  setOutputs({
    results: mkdtempSync(join(RUNNER_TEMP, 'kernrig-')),
    artifact: artifactName(inputs, GITHUB_JOB, process.env.KERNRIG_JOB_INDEX),
  });
  // A runner that keeps its disk has them already.
  if (!folders.every((folder) => existsSync(folder))) setOutputs({ key, kernels: folders.join('\n') });
}

function steps(signal: AbortSignal, exitWith: (code: number) => void): Command {
  const program = new Command().exitOverride();
  program.command('plan').action(() =>
    plan(signal).catch((error) => {
      process.stdout.write(annotateRun(blame(error).message));
      throw error;
    }),
  );
  program.command('run <results>').action(async (results) => {
    const { name, words } = commandOf(inputs);
    await createProgram(signal, exitWith).parseAsync([name, '--reporter=github', `--out=${results}`, ...words], {
      from: 'user',
    });
  });
  // A key can be saved only once, so it waits for a run that got all its kernels.
  program
    .command('built <kernels>')
    .action((kernels: string) => setOutputs({ all: `${kernels.split('\n').every((folder) => existsSync(folder))}` }));
  return program;
}

await main(process.argv, steps);
