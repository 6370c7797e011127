import { EventEmitter, once } from 'node:events';
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { displayPath } from '../../base/display-path.js';
import { InvalidValue, UsageError } from '../../base/errors.js';
import { packageFile } from '../../base/package-files.js';
import { printableInCi } from '../../base/printable.js';
import { cacheFolder } from '../../build/cache/location.js';
import { spawnForeground } from '../../host/foreground.js';
import { streamProgress } from '../../host/progress.js';
import { readProject } from '../../spec/project/project.js';
import { findSuiteFiles } from '../../spec/suite/suite-files.js';
import { cellsOf, projectCells } from '../setup/cells.js';
import { kernelChoice } from '../setup/environment.js';
import type { RunOptions, TestOptions } from '../setup/options.js';
import { loadSuites, pathsOrDefault } from '../setup/suites.js';
import { FileWatcher, type Watched } from './file-watcher.js';
import { inputsOfKernels, inputsOfSuite } from './inputs.js';

/** Saving a file or switching branches makes several changes, so a run starts only after this long without one. */
const quietMs = 30;

/** Returns the paths to search for suites, and rejects mistakes in the options, which no saved file could fix. */
function suiteRoots(paths: string[], options: RunOptions): string[] {
  const project = readProject(options.config);
  for (const cell of cellsOf<TestOptions>(options)) kernelChoice(cell, project);
  const roots = pathsOrDefault(paths, project).map((path) => resolve(path));
  findSuiteFiles(roots);
  return roots;
}

/**
 * Runs kernrig with `args` after every change, until it is interrupted. Each run is a new process, because Node
 * never reloads a "verify" module that it has imported.
 */
export async function watchCommand(
  paths: string[],
  options: RunOptions & { out?: string },
  args: string[],
  signal: AbortSignal,
): Promise<never> {
  const { note } = streamProgress(process.stderr, printableInCi);
  const roots = suiteRoots(paths, options);
  const outputs = [cacheFolder().folder, ...(options.out ? [resolve(options.out)] : [])];
  const changes = new EventEmitter<{ change: [path: string] }>();
  let inputs: Watched[] = [];

  function standBy(): ReturnType<typeof spawnForeground> & { outdated: AbortController } {
    const outdated = new AbortController();
    const command = [packageFile('bin/kernrig.js'), ...args.toSpliced(1, 0, '--standby')];
    return { ...spawnForeground(process.execPath, command, AbortSignal.any([signal, outdated.signal])), outdated };
  }

  for (let next = standBy(); ; ) {
    try {
      const project = readProject(options.config);
      inputs = [...inputs, ...inputsOfKernels(project, options)];
      const kernel = options.matrix ? projectCells(project, options).flatMap((it) => it.kernel ?? []) : options.kernel;
      inputs = [
        ...inputsOfKernels(project, { ...options, kernel }),
        ...loadSuites(roots, project).flatMap(inputsOfSuite),
      ];
    } catch (error) {
      // The run will report the mistake. Keep watching the earlier inputs, because the fix may be made in one of them.
      if (!(error instanceof UsageError || error instanceof InvalidValue)) throw error;
    }
    let changedAt = 0;
    using watcher = new FileWatcher(outputs, (path) => {
      changedAt = performance.now();
      changes.emit('change', path);
    });
    for (const input of [...roots.map((path) => ({ path })), ...inputs]) watcher.add(input);

    const { channel, exited, outdated } = next;
    channel.end('start');
    const ended = exited.then(() => {
      if (signal.aborted) return;
      next = standBy();
      if (!outdated.signal.aborted) note('waiting for a change; Ctrl-C ends');
    });
    const [path] = await once(changes, 'change', { signal }).finally(async () => {
      outdated.abort();
      await ended;
    });
    const stillToWait = (): number => changedAt + quietMs - performance.now();
    while (stillToWait() > 0) await sleep(stillToWait(), undefined, { signal });
    note(`${displayPath(path)} changed`);
  }
}
