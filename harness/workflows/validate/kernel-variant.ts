import { CodeError, EnvironmentError } from '../../base/errors.js';
import type { BuildContext } from '../../build/context.js';
import { DroppedOption } from '../../build/kernel/kconfig/configure.js';
import type { Kernel } from '../../build/kernel/kernel.js';
import type { KernelProvider } from '../../build/kernel/kernel-provider.js';
import { mergeNeeds, needsKey } from '../../build/kernel/needs.js';
import { type Patch, PatchError } from '../../build/patches/patches.js';
import { splitExplanation } from '../../results/failures.js';
import type { ExploreOptions } from '../../run/engine/action.js';
import { type FinishedTest, type Tester, tester } from '../../run/engine/tester.js';
import { withFreshBoots } from '../../run/plan/fresh-boots.js';
import type { SelectedTest } from '../../run/plan/job.js';
import type { Prepared, TestEnvironment } from '../../run/plan/prepare.js';
import { reasonToSkip } from './own-suites.js';

/** The code that a series touches, which every side of it must build. */
export interface TouchedCode {
  files: string[];
  /** The modules that hold those files, and the tests that load them. They are known once the series is built. */
  modules: string[];
  tests: Set<SelectedTest>;
  /** Whether a kernel with the series needed further options. If none did, the base is the profile's usual kernel. */
  needsOptions: boolean;
}

/** Builds kernels with none, some or all of a series' patches, and runs tests on them. */
export class KernelVariant implements Tester {
  /** The kernels built so far, by profile and options. */
  readonly kernels = new Map<string, Kernel>();
  /** Set if a patch is damaged or does not apply. */
  patchError?: PatchError;
  /** The error messages for options that only later patches add. */
  readonly #lacking = new Set<string>();
  readonly #onFreshBoots = new Set<SelectedTest>();
  #testers: { usual: Tester; fresh: Tester };

  constructor(
    private readonly environment: TestEnvironment,
    private readonly series: Patch[],
    private readonly role: 'base' | 'part' | 'whole',
    private readonly touched: TouchedCode,
    private readonly explore: ExploreOptions,
    private readonly context: BuildContext,
  ) {
    this.#testers = this.#open();
  }

  /** Forgets that a kernel did not boot, so that the next run tries again. */
  retry(): void {
    this.#testers = this.#open();
  }

  /** Gives each further run of a test a boot of its own. */
  useFreshBootsFor(selected: SelectedTest): void {
    this.#onFreshBoots.add(selected);
  }

  async prepare(selected: SelectedTest): Promise<Prepared> {
    const ready = await this.#testerFor(selected).prepare(selected);
    if (!ready.job) this.#checkBoot(ready.verdict.unbooted, ready.verdict.message);
    return ready;
  }

  async run(selected: SelectedTest): Promise<FinishedTest> {
    const finished = await this.#testerFor(selected).run(selected);
    const { result } = finished;
    this.#checkBoot(finished.unbooted, result.message);
    const lacking = result.failures?.some(({ kind, text }) => kind === 'build' && this.#lacking.has(text));
    const message = lacking ? result.message : this.touched.tests.has(selected) && reasonToSkip(result);
    const skipped = message ? { status: 'skip' as const, failures: undefined, message } : {};
    return { ...finished, result: { ...result, ...skipped, side: this.role === 'base' ? 'base' : 'patched' } };
  }

  #testerFor(selected: SelectedTest): Tester {
    return this.#onFreshBoots.has(selected) ? this.#testers.fresh : this.#testers.usual;
  }

  #open(): { usual: Tester; fresh: Tester } {
    const environment: TestEnvironment = { ...this.environment, kernels: this.#provide.bind(this) };
    const on = (it: TestEnvironment): Tester => tester(it, this.explore, this.context);
    return { usual: on(environment), fresh: on(withFreshBoots(environment)) };
  }

  #checkBoot(unbooted: boolean | undefined, why: string | undefined): void {
    if (unbooted && this.role === 'base')
      throw new EnvironmentError(`the base does not boot, so nothing can be said of the series: ${why}`);
  }

  async #provide(...[profile, options, , ofSuite = {}]: Parameters<KernelProvider>): Promise<Kernel> {
    const { touched } = this;
    // The touched files bring their modules, so the tests of those modules need no kernel of their own.
    const others = { ...ofSuite, modules: ofSuite.modules?.filter((name) => !touched.modules.includes(name)) };
    const needs = mergeNeeds(others, { files: this.role === 'whole' || touched.needsOptions ? touched.files : [] });
    try {
      const kernel = await this.environment.kernels(profile, options, this.series, needs);
      if (this.role === 'whole') touched.needsOptions ||= !!kernel.fit?.full || !!kernel.fit?.added.length;
      this.kernels.set(
        JSON.stringify([profile, needsKey(others), options.map(({ name, value }) => [name, value])]),
        kernel,
      );
      return kernel;
    } catch (error) {
      if (error instanceof DroppedOption)
        throw await this.#blameDropped(error, () => this.environment.kernels(profile, options, [], needs));
      if (!(error instanceof CodeError)) throw error;
      if (error instanceof PatchError && this.series.includes(error.patch)) this.patchError = error;
      else if (this.role === 'base' || error instanceof PatchError)
        throw new EnvironmentError(`the base cannot be built, so nothing can be said of the series: ${error.message}`);
      throw error;
    }
  }

  /**
   * Decides who is at fault for a dropped option. If the series removed it, the series fails. If the series adds it,
   * the test is skipped on kernels that lack it. If neither side has it, the suite is wrong.
   */
  async #blameDropped(error: DroppedOption, buildBase: () => Promise<Kernel>): Promise<Error> {
    const baseLacks =
      this.role === 'base' ||
      (await buildBase().then(
        () => false,
        (other) => other instanceof DroppedOption,
      ));
    if (baseLacks && this.role === 'whole') return error;
    if (baseLacks) this.#lacking.add(splitExplanation(error.message).text);
    return new CodeError(error.message);
  }
}
