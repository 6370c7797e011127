import { exitCodeOf } from '../report/exit-code.js';
import { execute } from '../run/execute.js';
import { tester } from '../run/tester.js';
import { combine } from '../spec/cell.js';
import { readProject } from '../spec/project.js';
import { commandFor } from './again.js';
import { cellsOf, kernelChoice, openBench, type WithAxes } from './bench.js';
import { projectCells } from './matrix.js';
import type { RunOptions } from './options.js';
import { record } from './recording.js';
import { loadTests } from './suites.js';
import { openWorkspace } from './workspace.js';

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
  const coverage = options.coverage ? new (await import('../coverage/coverage.js')).Coverage(tests) : undefined;

  const results = await record(options, signal, async (recorder) => {
    recorder.describe({ cells: asked, shard });
    await using context = openWorkspace(options, signal);
    for (const [column, cell] of cells.entries()) {
      await using bench = openBench(cell, project, context, { anyKernel: true, keepGoing: true });
      await execute(tests, tester(coverage?.on(bench) ?? bench, explore, context), context, (finished, index) =>
        recorder.add(column * tests.length + index, finished, commandFor(finished, cell)),
      );
    }
    if (coverage) recorder.describe({ coverage: await coverage.write(recorder.folder.files, context) });
  });
  return exitCodeOf(results);
}
