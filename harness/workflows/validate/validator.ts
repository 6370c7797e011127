import type { BuildContext } from '../../build/context.js';
import type { Kernel } from '../../build/kernel/kernel.js';
import type { Patch } from '../../build/patches/patches.js';
import { inParallel } from '../../host/parallel.js';
import { comparisonsBetween } from '../../results/compare/comparisons.js';
import type { Change, TestResult, ValidationResults } from '../../results/results.js';
import type { OwnFiles } from '../../results/store/own-files.js';
import type { Validation } from '../../results/validation.js';
import { allSteps, type ExploreOptions } from '../../run/engine/action.js';
import { execute } from '../../run/engine/execute.js';
import type { FinishedTest } from '../../run/engine/tester.js';
import type { SelectedTest } from '../../run/plan/job.js';
import type { TestEnvironment } from '../../run/plan/prepare.js';
import { type Cell, cellName } from '../../spec/project/cell.js';
import { changesOf, needsRerun, needsRounds, representativeRun, runBothSides, type TestPair } from './both-sides.js';
import { checkpatch } from './checkpatch.js';
import { type Culprit, firstCulprit } from './each.js';
import { KernelVariant, type TouchedCode } from './kernel-variant.js';
import { modulesHolding, type OwnSuites, touchedSources } from './own-suites.js';
import { reachOf } from './reach.js';
import type { PatchSeries } from './series/series.js';
import { sizeChanges } from './sizes.js';
import { compilerChanges } from './warnings.js';

/** The parts of a validation that are the same for every cell. */
export interface ValidationRequest {
  series: PatchSeries;
  tests: SelectedTest[];
  /** Writes the tests of the touched modules. Only the first shard of a run has it. */
  ownSuites?: OwnSuites;
  explore: ExploreOptions;
  each?: boolean;
  rounds?: number;
}

/** Saves each patch as it will be applied, in place of an earlier run's, and returns the paths within the folder. */
export function storeSeries({ patches }: PatchSeries, files: OwnFiles): string[] {
  files.remove('applied');
  return patches.map(({ text }, at) =>
    files.write(`applied/${`${at + 1}`.padStart(4, '0')}.patch`, Buffer.from(text, 'latin1')),
  );
}

/** Compares a series with its base, one cell at a time, and accumulates the results. */
export class Validator {
  readonly #patches: Patch[];
  readonly #changes: Change[] = [];
  readonly #results: TestResult[] = [];
  readonly #done = new Set<string>();
  #culprit?: Culprit;

  constructor(
    private readonly request: ValidationRequest,
    readonly validation: Validation,
    private readonly context: BuildContext,
  ) {
    const { patches } = request.series;
    this.#patches = patches.map(({ subject, origin, text }, at) => ({
      name: subject === origin ? origin : `patch ${at + 1}/${patches.length} "${subject}"`,
      content: Buffer.from(text, 'latin1'),
    }));
  }

  get difference(): ValidationResults {
    const on = (side: string): TestResult[] => this.#results.filter((result) => result.side === side);
    return {
      changes: this.#changes,
      comparisons: comparisonsBetween(on('base'), on('patched')),
      validation: this.validation,
    };
  }

  /** Validates one cell. `keep` receives one result for each test and side, even if the run is interrupted. */
  async validate(environment: TestEnvironment, keep: (finished: FinishedTest) => void): Promise<void> {
    const { request, context } = this;
    const { explore, rounds, ownSuites } = request;
    const touched: TouchedCode = {
      files: touchedSources(this.#patches),
      modules: [],
      tests: new Set(),
      needsOptions: false,
    };
    const variant = (length: number, role: 'base' | 'part' | 'whole'): KernelVariant =>
      new KernelVariant(environment, this.#patches.slice(0, length), role, touched, explore, context);
    const [base, patched] = [variant(0, 'base'), variant(this.#patches.length, 'whole')];
    // The series comes first: if it does not apply, nobody should wait for a base to be built.
    for (const selected of request.tests) await patched.prepare(selected);
    // A module that is compiled but never loaded would pass untested.
    const [kernel] = patched.kernels.values();
    if (kernel && ownSuites) {
      touched.modules = await modulesHolding(touched.files, kernel);
      touched.tests = new Set(touched.modules.flatMap((name) => ownSuites.module(name, kernel.profile)));
    }
    const tests = [...request.tests, ...touched.tests];
    const pairs = tests.map((selected): TestPair => ({ selected, base: [], patched: [] }));
    const again = (pair: TestPair): boolean => needsRerun(pair, pairs) || needsRounds(pair, rounds);
    try {
      // A series that does not apply fails each test, and there is nothing to compare with the base.
      if (patched.patchError)
        await execute(tests, patched, context, (finished, at) => pairs[at]?.patched.push(finished));
      else await runBothSides(pairs, { base, patched }, again, context);
      this.#changes.push(...changesOf(pairs));
    } finally {
      for (const finished of pairs.flatMap((pair) => [
        representativeRun(pair, 'base'),
        representativeRun(pair, 'patched'),
      ])) {
        if (!finished) continue;
        this.#results.push(finished.result);
        keep(finished);
      }
    }

    const [anyBase] = base.kernels.values();
    if (anyBase) await this.#runCheckpatch(anyBase);
    for (const [key, kernel] of patched.kernels)
      await this.#compareBuilds(base.kernels.get(key), kernel, environment.cell);
    if (!request.each) return;
    // Only the patches before a known culprit still need testing. A patch that does not apply is known to fail.
    const patchError = patched.patchError && {
      index: this.#patches.indexOf(patched.patchError.patch),
      message: patched.patchError.message,
    };
    const upTo = (length: number): KernelVariant => variant(length, 'part');
    const tried = Math.min(this.#culprit?.index ?? Number.POSITIVE_INFINITY, patchError?.index ?? this.#patches.length);
    const culprit = await firstCulprit(pairs, base, { count: tried, total: this.#patches.length, upTo }, context);
    this.#blame(culprit ?? patchError, environment.cell);
  }

  async #runCheckpatch(base: Kernel): Promise<void> {
    if (this.#done.has('checkpatch')) return;
    this.#done.add('checkpatch');
    const { signal } = this.context;
    const answers = await inParallel(this.request.series.patches, this.context, (it) => checkpatch(it, base, signal));
    for (const [at, patch] of this.validation.patches.entries()) {
      const answer = answers[at];
      if (typeof answer !== 'string') patch.checkpatch = answer;
    }
    const why = answers.find((answer) => typeof answer === 'string');
    if (why !== undefined) this.validation.notes.push(`checkpatch did not run: ${why}`);
  }

  /** Compares two kernels once, however many cells share them. */
  async #compareBuilds(base: Kernel | undefined, patched: Kernel, { cmdline: _, ...cell }: Cell = {}): Promise<void> {
    if (!base || this.#done.has(patched.image)) return;
    this.#done.add(patched.image);
    const steps = this.request.tests.flatMap(({ test }) => allSteps(test.steps));
    const selftestFolders = steps.flatMap(({ action }) => action.uses?.selftests ?? []).map(({ folder }) => folder);
    this.validation.builds.push({
      cell: Object.keys(cell).length > 0 ? cell : undefined,
      profile: patched.profile,
      toolchain: patched.builtWith,
      ...(await sizeChanges(base, patched, this.context.signal)),
      ...(await compilerChanges(base, patched, this.#patches)),
      ...(await reachOf({ base, patched }, this.#patches, selftestFolders)),
    });
  }

  /** Sets each patch's status from the earliest culprit in any cell. */
  #blame(found: Culprit | undefined, cell: Cell | undefined): void {
    if (found && found.index < (this.#culprit?.index ?? Number.POSITIVE_INFINITY))
      this.#culprit = { ...found, message: cell ? `with ${cellName(cell)}, ${found.message}` : found.message };
    const { index = Number.POSITIVE_INFINITY, message } = this.#culprit ?? {};
    for (const [at, patch] of this.validation.patches.entries()) {
      patch.status = at < index ? 'pass' : at === index ? 'fail' : undefined;
      patch.message = at === index ? message : undefined;
    }
  }
}
