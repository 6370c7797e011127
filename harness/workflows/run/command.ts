import { exitCodeOf } from '../../results/exit-code.js';
import { execute } from '../../run/engine/execute.js';
import { tester } from '../../run/engine/tester.js';
import { combine } from '../../spec/project/cell.js';
import { readProject } from '../../spec/project/project.js';
import { commandFor } from '../setup/again.js';
import { cellsOf, projectCells } from '../setup/cells.js';
import { kernelChoice, openEnvironment } from '../setup/environment.js';
import type { RunOptions, TestOptions } from '../setup/options.js';
import type { Caller } from '../setup/recording.js';
import { loadTests } from '../setup/suites.js';
import { openWorkspace } from '../setup/workspace.js';

/** Reads and checks everything that a run needs, and builds nothing. */
export async function planRun(paths: string[], options: RunOptions) {
  const project = readProject(options.config);
  const asked = options.matrix ? projectCells(project, options) : combine(options);
  const cells = cellsOf<TestOptions>(options, asked);
  for (const cell of cells) kernelChoice(cell, project);
  const { tests, explore, shard } = await loadTests(paths, project, options);
  const coverage = options.coverage ? new (await import('./coverage.js')).Coverage(tests) : undefined;
  return { project, asked, cells, tests, explore, shard, coverage };
}

/** Runs the selected tests in every cell, and returns the exit code. */
export async function runCommand(paths: string[], options: RunOptions, { record, signal }: Caller): Promise<number> {
  const { project, asked, cells, tests, explore, shard, coverage } = await planRun(paths, options);
  const results = await record(async (recorder) => {
    recorder.describe({ cells: asked, shard });
    await using context = openWorkspace(options, signal);
    for (const [column, cell] of cells.entries()) {
      await using environment = openEnvironment(cell, project, context, { anyKernel: true, keepGoing: true });
      const cellTester = tester(coverage?.instrument(environment) ?? environment, explore, context);
      await execute(tests, cellTester, context, (finished, index) =>
        recorder.add(column * tests.length + index, finished, commandFor(finished, cell)),
      );
    }
    if (coverage) recorder.describe({ coverage: await coverage.write(recorder.folder.files, context) });
  });
  return exitCodeOf(results);
}
