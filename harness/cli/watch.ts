import { EventEmitter, once } from 'node:events';
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { displayPath } from '../base/display-path.js';
import { Refusal, UsageError } from '../base/errors.js';
import { packageFile } from '../base/package-files.js';
import { inert } from '../base/printable.js';
import { cacheFolder } from '../build/cache/location.js';
import { spawnForeground } from '../host/foreground.js';
import { streamProgress } from '../host/progress.js';
import { readProject } from '../spec/project/project.js';
import { findSuiteFiles } from '../spec/suite/suite-files.js';
import { cellsOf, kernelChoice, type WithAxes } from '../workflows/setup/environment.js';
import { defaultSuiteFolder, loadSuites } from '../workflows/setup/suites.js';
import { inputsOfKernels, inputsOfSuite } from '../workflows/watch/inputs.js';
import { type Watched, Watcher } from '../workflows/watch/watcher.js';
import { projectCells } from './matrix.js';
import type { RunOptions } from './options.js';

/** Saving, or switching branches, is several changes. */
const quietMs = 200;

/** Where suites may come and go. Mistakes that no edit could mend are refused here. */
function suiteRoots(paths: string[], options: WithAxes<RunOptions>): string[] {
  const project = readProject(options.config);
  for (const cell of cellsOf<RunOptions>(options)) kernelChoice(cell, project);
  const fallback = defaultSuiteFolder(project);
  if (paths.length === 0 && !fallback) loadSuites(paths, project);
  const roots = (paths.length > 0 ? paths : [fallback as string]).map((path) => resolve(path));
  findSuiteFiles(roots);
  return roots;
}

/** `kernrig run --watch`. Each run is a process of its own, so that it reads oracles anew. It ends only when interrupted. */
export async function watch(
  paths: string[],
  options: WithAxes<RunOptions> & { matrix?: boolean },
  signal: AbortSignal,
): Promise<never> {
  const { note } = streamProgress(process.stderr, inert);
  const roots = suiteRoots(paths, options);
  const outputs = [cacheFolder().folder, ...(options.out ? [resolve(options.out)] : [])];
  const args = [packageFile('bin/kernrig.js'), ...process.argv.slice(2).filter((word) => word !== '--watch')];
  const changes = new EventEmitter<{ change: [path: string] }>();
  let inputs: Watched[] = [];

  for (;;) {
    try {
      const project = readProject(options.config);
      inputs = [...inputs, ...inputsOfKernels(project, options)];
      const kernel = options.matrix ? projectCells(project, options).flatMap((it) => it.kernel ?? []) : options.kernel;
      inputs = [
        ...inputsOfKernels(project, { ...options, kernel }),
        ...loadSuites(roots, project).flatMap(inputsOfSuite),
      ];
    } catch (error) {
      // The run says what is wrong, and what was watched before may be where it gets mended.
      if (!(error instanceof UsageError || error instanceof Refusal)) throw error;
    }
    let changedAt = 0;
    using watcher = new Watcher(outputs, (path) => {
      changedAt = performance.now();
      changes.emit('change', path);
    });
    for (const input of [...roots.map((path) => ({ path })), ...inputs]) watcher.add(input);

    const outdated = new AbortController();
    const ending = AbortSignal.any([signal, outdated.signal]);
    const { exited } = spawnForeground(process.execPath, args, ending);
    const ended = exited.then(() => ending.aborted || note('waiting for a change; Ctrl-C ends'));
    const [path] = await once(changes, 'change', { signal }).finally(async () => {
      outdated.abort();
      await ended;
    });
    while (performance.now() < changedAt + quietMs) await sleep(quietMs, undefined, { signal });
    note(`${displayPath(path)} changed`);
  }
}
