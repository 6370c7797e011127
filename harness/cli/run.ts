import { exitCodeOf } from '../results/exit-code.js';
import { execute } from '../run/engine/execute.js';
import { tester } from '../run/engine/tester.js';
import { combine } from '../spec/project/cell.js';
import { readProject } from '../spec/project/project.js';
import { commandFor } from '../workflows/setup/again.js';
import { cellsOf, kernelChoice, openEnvironment, type WithAxes } from '../workflows/setup/environment.js';
import { record } from '../workflows/setup/recording.js';
import { loadTests } from '../workflows/setup/suites.js';
import { openWorkspace } from '../workflows/setup/workspace.js';
import { projectCells } from './matrix.js';
import type { RunOptions } from './options.js';

/** `kernrig run`. */
export async function run(
  paths: string[],
  options: WithAxes<RunOptions> & { matrix?: boolean; coverage?: boolean },
  signal: AbortSignal,
): Promise<number> {
  const project = readProject(options.config);
  const asked = options.matrix ? projectCells(project, options) : combine(options);
  const cells = cellsOf<RunOptions>(options, asked);
  for (const cell of cells) kernelChoice(cell, project);
  const { tests, explore, shard } = await loadTests(paths, project, options);
  const coverage = options.coverage ? new (await import('../workflows/run/coverage.js')).Coverage(tests) : undefined;

  const results = await record(options, signal, async (recorder) => {
    recorder.describe({ cells: asked, shard });
    await using context = openWorkspace(options, signal);
    for (const [column, cell] of cells.entries()) {
      await using bench = openEnvironment(cell, project, context, { anyKernel: true, keepGoing: true });
      await execute(tests, tester(coverage?.on(bench) ?? bench, explore, context), context, (finished, index) =>
        recorder.add(column * tests.length + index, finished, commandFor(finished, cell)),
      );
    }
    if (coverage) recorder.describe({ coverage: await coverage.write(recorder.folder.files, context) });
  });
  return exitCodeOf(results);
}
