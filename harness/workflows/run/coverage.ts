import { errnoName, errnos } from '../../agent/errno.js';
import { workers } from '../../agent/protocol.js';
import { digest } from '../../base/digest.js';
import { EnvironmentError, UsageError } from '../../base/errors.js';
import type { BuildContext } from '../../build/context.js';
import { inParallel } from '../../host/parallel.js';
import type { CoverageSummary } from '../../results/results.js';
import { type CoverageCounts, lcovName, renderLcov, summariseFiles } from '../../results/store/lcov.js';
import type { OwnFiles } from '../../results/store/own-files.js';
import { measures } from '../../run/engine/action.js';
import type { Session } from '../../run/engine/session.js';
import type { Detector, Job, SelectedTest } from '../../run/plan/job.js';
import type { TestEnvironment } from '../../run/plan/prepare.js';
import { failsAny } from '../../spec/suite/faults.js';
import { optionsIfPossible } from '../../target/needed-options.js';
import { addCounters, gcovOf, type ObjectCounters } from './gcov.js';

/** Collects the line coverage of the suites' modules, and merges it over all tests and cells. */
export class Coverage implements Detector {
  /** Keyed by content. Many tests leave an object with identical counters, which gcov then reads only once. */
  readonly #counters = new Map<string, ObjectCounters>();
  #uncounted = 0;

  constructor(tests: readonly SelectedTest[]) {
    if (!tests.some(({ suite }) => suite.modules.length > 0))
      throw new UsageError('--coverage counts the lines of a suite\'s "modules", and no selected suite has any');
  }

  /** Returns a copy of the environment whose modules are built with gcov. */
  instrument(environment: TestEnvironment): TestEnvironment {
    return {
      ...environment,
      detectors: [this],
      async kernels(profile, options, ...rest) {
        const needed = profile ? optionsIfPossible(environment.profiles.get(profile), 'coverage.config') : [];
        const kernel = await environment.kernels(profile, [...needed, ...options], ...rest);
        if (!kernel.config.has('GCOV_KERNEL'))
          throw new UsageError(
            `--coverage needs CONFIG_GCOV_KERNEL=y, which ${kernel.source} lacks and cannot be given`,
          );
        gcovOf(kernel.toolchain);
        return { ...kernel, coverage: true };
      },
    };
  }

  async started(_session: Session, job: Job): Promise<undefined> {
    if (!job.kernel.coverage)
      throw new UsageError(`--coverage needs a kernel that kernrig boots, not ${job.kernel.source}`);
    if (job.payload.modules.length > 0) this.#uncounted++;
    // Add each object with no counters, so that its lines are listed as not run even if no test finishes.
    for (const object of objectsOf(job)) this.#add(object);
  }

  /** The kernel keeps a module's counters after the unload, so that its exit function counts too. */
  async afterUnload({ agent, notes }: Session, job: Job): Promise<undefined> {
    const read = objectsOf(job).map(async (it) => {
      const path = `/sys/kernel/debug/gcov${it.notes.compiledIn}/${it.object}.gcda`;
      const { errno, data } = await agent.call(workers.admin, { op: 'get', data: [path] });
      if (errno !== 0 && errno !== errnos.ENOENT)
        throw new EnvironmentError(`cannot read ${path}: ${errnoName(errno)}`);
      return errno === 0 ? [{ ...it, data: Buffer.from(data) }] : [];
    });
    for (const counters of (await Promise.all(read)).flat()) this.#add(counters);
    // The kernel would add the counts of the next injected fault's run to these.
    if (failsAny(job.test.faults)) await agent.writeSetting('/sys/kernel/debug/gcov/reset', '0');
    if (job.payload.modules.length > 0) this.#uncounted--;
    if (measures(job.test.steps)) notes.push('its figures include the cost of --coverage');
  }

  /** Writes the lcov file into the results folder. */
  async write(into: OwnFiles, context: BuildContext): Promise<CoverageSummary> {
    const counts: CoverageCounts = new Map();
    await inParallel([...this.#counters.values()], context, (counters) =>
      addCounters(counts, counters, context.signal),
    );
    return {
      lcov: into.write(lcovName, renderLcov(counts)),
      files: summariseFiles(counts),
      uncounted: this.#uncounted,
    };
  }

  #add(counters: Omit<ObjectCounters, 'runs'>): void {
    const key = digest(counters.notes.folder, counters.sourceDir, counters.object, counters.data);
    this.#counters.set(key, { ...counters, runs: (this.#counters.get(key)?.runs ?? 0) + 1 });
  }
}

/** Lists the instrumented objects of a job. The modules of one folder share their .gcno files. */
function objectsOf({ payload, kernel: { toolchain } }: Job): Omit<ObjectCounters, 'runs'>[] {
  const folders = new Map(payload.modules.map((module) => [module.sourceDir, module.notes]));
  return [...folders].flatMap(
    ([sourceDir, notes]) => notes?.objects.map((object) => ({ toolchain, notes, sourceDir, object })) ?? [],
  );
}
