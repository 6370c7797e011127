import { errnoName, errnos } from '../../agent/errno.js';
import { lanes } from '../../agent/protocol.js';
import { digest } from '../../base/digest.js';
import { EnvironmentError, UsageError } from '../../base/errors.js';
import type { BuildContext } from '../../build/context.js';
import { inParallel } from '../../host/parallel.js';
import type { CoverageSummary } from '../../results/results.js';
import { type Counts, lcovName, renderLcov, summariseFiles } from '../../results/store/lcov.js';
import type { OwnFiles } from '../../results/store/own-files.js';
import { measures } from '../../run/engine/action.js';
import type { Session } from '../../run/engine/session.js';
import type { Detector, Job, SelectedTest } from '../../run/plan/job.js';
import type { TestEnvironment } from '../../run/plan/prepare.js';
import { failsAny } from '../../spec/suite/faults.js';
import { optionsIfPossible } from '../../target/needed-options.js';
import { addSample, gcovOf, type Sample } from './gcov.js';

/** Line coverage of the suites' modules, merged over every test that runs on the benches that it is given. */
export class Coverage implements Detector {
  /** Most tests leave most objects with the same counters, which gcov then reads once. */
  readonly #samples = new Map<string, Sample>();
  #uncounted = 0;

  constructor(tests: readonly SelectedTest[]) {
    if (!tests.some(({ suite }) => suite.modules.length > 0))
      throw new UsageError('--coverage counts the lines of a suite\'s "modules", and no selected suite has any');
  }

  /** The same bench, but that its modules count their lines. */
  on(bench: TestEnvironment): TestEnvironment {
    return {
      ...bench,
      detectors: [this],
      async kernels(profile, options, ...rest) {
        const needed = profile ? optionsIfPossible(bench.profiles.get(profile), 'coverage.config') : [];
        const kernel = await bench.kernels(profile, [...needed, ...options], ...rest);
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
    // Its lines count as not run even if no test gets to its end.
    for (const object of objectsOf(job)) this.#add(object);
  }

  /** The kernel keeps a module's counters after the unload, so that its exit function counts too. */
  async afterUnload({ agent, notes }: Session, job: Job): Promise<undefined> {
    const read = objectsOf(job).map(async (it) => {
      const path = `/sys/kernel/debug/gcov${it.notes.compiledIn}/${it.object}.gcda`;
      const { errno, data } = await agent.call(lanes.admin, { op: 'get', data: [path] });
      if (errno !== 0 && errno !== errnos.ENOENT)
        throw new EnvironmentError(`cannot read ${path}: ${errnoName(errno)}`);
      return errno === 0 ? [{ ...it, data: Buffer.from(data) }] : [];
    });
    for (const sample of (await Promise.all(read)).flat()) this.#add(sample);
    // The kernel would add the counts of a sweep's next round to these.
    if (failsAny(job.test.faults)) await agent.control('/sys/kernel/debug/gcov/reset', '0');
    if (job.payload.modules.length > 0) this.#uncounted--;
    if (measures(job.test.steps)) notes.push('its figures include the cost of --coverage');
  }

  /** Writes the lcov file into a results' folder. */
  async write(into: OwnFiles, context: BuildContext): Promise<CoverageSummary> {
    const counts: Counts = new Map();
    await inParallel([...this.#samples.values()], context, (sample) => addSample(counts, sample, context.signal));
    return {
      lcov: into.write(lcovName, renderLcov(counts)),
      files: summariseFiles(counts),
      uncounted: this.#uncounted,
    };
  }

  #add(sample: Omit<Sample, 'runs'>): void {
    const key = digest(sample.notes.folder, sample.sourceDir, sample.object, sample.data);
    this.#samples.set(key, { ...sample, runs: (this.#samples.get(key)?.runs ?? 0) + 1 });
  }
}

/** The modules of one folder share their notes. */
function objectsOf({ payload, kernel: { toolchain } }: Job): Omit<Sample, 'runs'>[] {
  const folders = new Map(payload.modules.map((module) => [module.sourceDir, module.notes]));
  return [...folders].flatMap(
    ([sourceDir, notes]) => notes?.objects.map((object) => ({ toolchain, notes, sourceDir, object })) ?? [],
  );
}
