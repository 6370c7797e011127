import type { BuildContext } from '../../build/context.js';
import type { Kernel } from '../../build/kernel/kernel.js';
import type { Patch } from '../../build/patches/patches.js';
import { inParallel } from '../../host/parallel.js';
import { comparisonsBetween } from '../../results/compare/comparisons.js';
import type { Change, Difference, TestResult } from '../../results/results.js';
import type { OwnFiles } from '../../results/store/own-files.js';
import type { Validation } from '../../results/validation.js';
import { allSteps, type ExploreOptions } from '../../run/engine/action.js';
import { execute } from '../../run/engine/execute.js';
import type { FinishedTest } from '../../run/engine/tester.js';
import type { SelectedTest } from '../../run/plan/job.js';
import type { TestEnvironment } from '../../run/plan/prepare.js';
import { type Cell, cellName } from '../../spec/project/cell.js';
import { changesOf, inDoubt, needsRounds, runBothSides, standing, type TestPair } from './both-sides.js';
import { checkpatch } from './checkpatch.js';
import { type Culprit, firstCulprit } from './each.js';
import { KernelVariant } from './kernel-variant.js';
import { reachOf } from './reach.js';
import type { Series } from './series/series.js';
import { sizeChanges } from './sizes.js';
import { compilerChanges } from './warnings.js';

/** What is asked, the same for every cell. */
export interface Question {
  series: Series;
  tests: SelectedTest[];
  explore: ExploreOptions;
  each?: boolean;
  rounds?: number;
}

/** Saves each patch as it will be applied, in place of an earlier run's, and returns the paths within the folder. */
export function storeSeries({ patches }: Series, files: OwnFiles): string[] {
  files.remove('applied');
  return patches.map(({ text }, at) =>
    files.write(`applied/${`${at + 1}`.padStart(4, '0')}.patch`, Buffer.from(text, 'latin1')),
  );
}

/** Holds a series against its base, a cell at a time, and keeps what it has found so far. */
export class Validator {
  readonly #patches: Patch[];
  readonly #changes: Change[] = [];
  readonly #results: TestResult[] = [];
  readonly #inspected = new Set<string>();
  #culprit?: Culprit;

  constructor(
    private readonly question: Question,
    readonly validation: Validation,
    private readonly context: BuildContext,
  ) {
    const { patches } = question.series;
    this.#patches = patches.map(({ subject, origin, text }, at) => ({
      name: subject === origin ? origin : `patch ${at + 1}/${patches.length} "${subject}"`,
      content: Buffer.from(text, 'latin1'),
    }));
  }

  get difference(): Difference {
    const on = (side: string): TestResult[] => this.#results.filter((result) => result.side === side);
    return {
      changes: this.#changes,
      comparisons: comparisonsBetween(on('base'), on('patched')),
      validation: this.validation,
    };
  }

  /** `keep` takes one result for each test and side, and also those that there are if the work is cut short. */
  async validate(bench: TestEnvironment, keep: (finished: FinishedTest) => void): Promise<void> {
    const { question, context } = this;
    const { tests, explore, rounds } = question;
    const contender = (length: number, role: 'base' | 'part' | 'whole'): KernelVariant =>
      new KernelVariant(bench, this.#patches.slice(0, length), role, explore, context);
    const [base, patched] = [contender(0, 'base'), contender(this.#patches.length, 'whole')];
    const bouts = tests.map((selected): TestPair => ({ selected, base: [], patched: [] }));

    // The series comes first: if it does not apply, nobody should wait for a base to be built.
    for (const selected of tests) await patched.prepare(selected);
    try {
      if (patched.misfit) await this.#failUntried(bouts, patched);
      else
        await runBothSides(
          bouts,
          { base, patched },
          (bout) => inDoubt(bout, bouts) || needsRounds(bout, rounds),
          context,
        );
      this.#changes.push(...changesOf(bouts));
    } finally {
      for (const finished of bouts.flatMap((bout) =>
        [standing(bout, 'base') ?? [], standing(bout, 'patched') ?? []].flat(),
      )) {
        this.#results.push(finished.result);
        keep(finished);
      }
    }

    const [anyBase] = base.kernels.values();
    if (anyBase) await this.#advise(anyBase);
    for (const [key, kernel] of patched.kernels) await this.#inspect(base.kernels.get(key), kernel, bench.cell);
    if (!question.each) return;
    // Once a patch is known to fail, only those before it are in question; one that does not apply needs no trial.
    const misfit = patched.misfit && {
      index: this.#patches.indexOf(patched.misfit.patch),
      message: patched.misfit.message,
    };
    const upTo = (length: number): KernelVariant => contender(length, 'part');
    const tried = Math.min(this.#culprit?.index ?? Number.POSITIVE_INFINITY, misfit?.index ?? this.#patches.length);
    const culprit = await firstCulprit(bouts, base, { count: tried, total: this.#patches.length, upTo }, context);
    this.#blame(culprit ?? misfit, bench.cell);
  }

  /** Gives each test the verdict of a series that does not apply, with no base to compare it with. */
  async #failUntried(bouts: TestPair[], patched: KernelVariant): Promise<void> {
    await execute(this.question.tests, patched, this.context, (finished, at) => bouts[at]?.patched.push(finished));
  }

  async #advise(base: Kernel): Promise<void> {
    if (this.#inspected.has('checkpatch')) return;
    this.#inspected.add('checkpatch');
    const { signal } = this.context;
    const answers = await inParallel(this.question.series.patches, this.context, (it) => checkpatch(it, base, signal));
    for (const [at, patch] of this.validation.patches.entries()) {
      const answer = answers[at];
      if (typeof answer !== 'string') patch.checkpatch = answer;
    }
    const why = answers.find((answer) => typeof answer === 'string');
    if (why !== undefined) this.validation.notes.push(`checkpatch did not run: ${why}`);
  }

  /** Compares two kernels once, however many cells share them. */
  async #inspect(base: Kernel | undefined, patched: Kernel, { cmdline: _, ...cell }: Cell = {}): Promise<void> {
    if (!base || this.#inspected.has(patched.image)) return;
    this.#inspected.add(patched.image);
    const selftests = this.question.tests.flatMap(({ test }) =>
      allSteps(test.steps).flatMap(({ action }) => action.uses?.selftests ?? []),
    );
    this.validation.builds.push({
      cell: Object.keys(cell).length > 0 ? cell : undefined,
      profile: patched.profile,
      toolchain: patched.builtWith,
      ...(await sizeChanges(base, patched, this.context.signal)),
      ...(await compilerChanges(base, patched, this.#patches)),
      ...(await reachOf(
        { base, patched },
        this.#patches,
        selftests.map(({ folder }) => folder),
      )),
    });
  }

  /** Marks the patches by the earliest culprit of any cell. */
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
