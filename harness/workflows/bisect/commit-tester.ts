import { mkdirSync, realpathSync, rmSync } from 'node:fs';
import { join, relative } from 'node:path';
import { Memo } from '../../base/memo.js';
import type { BuildContext } from '../../build/context.js';
import { checkOutCommit } from '../../build/sources/git-repository.js';
import type { Action, ExploreOptions } from '../../run/engine/action.js';
import { execute } from '../../run/engine/execute.js';
import { type FinishedTest, type Tester, tester } from '../../run/engine/tester.js';
import { withFreshBoots } from '../../run/plan/fresh-boots.js';
import type { SelectedTest } from '../../run/plan/job.js';
import type { TestEnvironment } from '../../run/plan/prepare.js';
import type { Suite } from '../../spec/suite/suite.js';
import type { History } from './history.js';

/** One run of a test at a commit. The journal stores it as JSON, so it has no collected files. */
export interface CommitRun extends Omit<FinishedTest, 'selected' | 'unbooted' | 'collected'> {
  /** Set if the test could not start, because the build or the boot failed. */
  stuck?: 'build' | 'boot';
}

/** Runs tests at a commit, once each. With `freshBoots`, each gets its own boot instead of a shared snapshot. */
export type CommitTester = (
  commit: string,
  tests: readonly SelectedTest[],
  freshBoots?: boolean,
) => Promise<CommitRun[]>;

async function runOn(on: Tester, tests: readonly SelectedTest[], context: BuildContext): Promise<CommitRun[]> {
  const finished: FinishedTest[] = [];
  await execute(tests, on, context, (it, index) => {
    finished[index] = it;
  });
  return Promise.all(
    finished.map(async ({ selected, unbooted, collected: _, ...run }) => {
      const { verdict } = await on.prepare(selected);
      return { ...run, stuck: unbooted ? 'boot' : verdict?.status === 'fail' ? 'build' : undefined };
    }),
  );
}

/** Memoises a function of one argument. */
function lazyMap<Key, Value>(make: (key: Key) => Value): (key: Key) => Value {
  const made = new Memo<Value>();
  return (key) => made.of([key], () => make(key));
}

/** Runs tests in one environment, and keeps its builds and snapshots between calls. */
function testerOn(environment: TestEnvironment, explore: ExploreOptions, context: BuildContext) {
  const usual = tester(environment, explore, context);
  let fresh: Tester | undefined;
  return async (tests: readonly SelectedTest[], freshBoots?: boolean): Promise<CommitRun[]> => {
    if (!freshBoots) return runOn(usual, tests, context);
    fresh ??= tester(withFreshBoots(environment), explore, context);
    const results = await runOn(fresh, tests, context);
    // A tester remembers that its kernel did not boot, and would not try again.
    if (results.some(({ stuck }) => stuck === 'boot')) fresh = undefined;
    return results;
  };
}

/** Tests each commit in the environment that `environmentAt` gives it. */
export function commitTester(
  environmentAt: (commit: string) => TestEnvironment,
  explore: ExploreOptions,
  context: BuildContext,
): CommitTester {
  const testerAt = lazyMap((commit: string) => testerOn(environmentAt(commit), explore, context));
  return (commit, tests, freshBoots) => testerAt(commit)(tests, freshBoots);
}

/** Whether a module's folder is `folder`, or in it. */
export const isWithin = (folder: string, path: string): boolean => `${realpathSync(path)}/`.startsWith(`${folder}/`);

/** Wraps `testAt`, so that only the modules in `folder` come from each commit of the working tree `top`. */
export function moduleTester(
  { folder, top }: Record<'folder' | 'top', string>,
  history: History,
  testAt: CommitTester,
): CommitTester {
  const worktree = { folder: join(history.folder, 'worktree'), index: join(history.folder, 'index') };
  mkdirSync(worktree.folder, { recursive: true });
  // A killed run may have left files that the index does not know.
  rmSync(worktree.index, { force: true });
  const moved = (path: string): string =>
    isWithin(folder, path) ? join(worktree.folder, relative(top, realpathSync(path))) : path;
  const suiteThen = lazyMap((suite: Suite<Action>) => ({
    ...suite,
    modules: suite.modules.map((module) => ({ ...module, path: moved(module.path) })),
  }));
  const testThen = lazyMap((selected: SelectedTest) => ({ ...selected, suite: suiteThen(selected.suite) }));
  let current: string | undefined;
  return async (commit, tests, freshBoots) => {
    if (current !== commit) await checkOutCommit(history.repository, commit, worktree, history.options);
    current = commit;
    const then = tests.map(testThen);
    // If the commit lacks a module, an empty folder gives the usual error for a missing module.
    for (const { path } of then.flatMap(({ suite }) => suite.modules)) mkdirSync(path, { recursive: true });
    return testAt(commit, then, freshBoots);
  };
}
