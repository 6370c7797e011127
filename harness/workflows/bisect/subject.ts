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
export interface Outcome extends Omit<FinishedTest, 'selected' | 'unbooted' | 'collected'> {
  /** Where it failed before it could start. */
  stuck?: 'build' | 'boot';
}

/** Runs tests at a commit, once each. With `bootAnew` each gets a boot of its own, and not a snapshot of an earlier one. */
export type Subject = (commit: string, tests: readonly SelectedTest[], bootAnew?: boolean) => Promise<Outcome[]>;

async function runOn(on: Tester, tests: readonly SelectedTest[], context: BuildContext): Promise<Outcome[]> {
  const finished: FinishedTest[] = [];
  await execute(tests, on, context, (it, index) => {
    finished[index] = it;
  });
  return Promise.all(
    finished.map(async ({ selected, unbooted, collected: _, ...outcome }) => {
      const { verdict } = await on.prepare(selected);
      return { ...outcome, stuck: unbooted ? 'boot' : verdict?.status === 'fail' ? 'build' : undefined };
    }),
  );
}

/** Makes each value once. */
function lazyMap<Key, Value>(make: (key: Key) => Value): (key: Key) => Value {
  const made = new Memo<Value>();
  return (key) => made.of([key], () => make(key));
}

/** Runs tests on one bench, and keeps what it has built and booted for the next time. */
function runnerOn(bench: TestEnvironment, explore: ExploreOptions, context: BuildContext) {
  const usual = tester(bench, explore, context);
  let booting: Tester | undefined;
  return async (tests: readonly SelectedTest[], bootAnew?: boolean): Promise<Outcome[]> => {
    if (!bootAnew) return runOn(usual, tests, context);
    booting ??= tester(withFreshBoots(bench), explore, context);
    const outcomes = await runOn(booting, tests, context);
    // A tester remembers that its kernel did not boot, and would not try again.
    if (outcomes.some(({ stuck }) => stuck === 'boot')) booting = undefined;
    return outcomes;
  };
}

/** The history is a kernel's: each commit has a bench of its own. */
export function kernelSubject(
  benchAt: (commit: string) => TestEnvironment,
  explore: ExploreOptions,
  context: BuildContext,
): Subject {
  const runnerAt = lazyMap((commit: string) => runnerOn(benchAt(commit), explore, context));
  return (commit, tests, bootAnew) => runnerAt(commit)(tests, bootAnew);
}

/** Whether a module's folder is `folder`, or in it. */
export const isWithin = (folder: string, path: string): boolean => `${realpathSync(path)}/`.startsWith(`${folder}/`);

/** The history is that of `folder` in the working tree `top`. Its modules come from each commit, and all else from today. */
export function moduleSubject(
  { folder, top }: { folder: string; top: string },
  history: History,
  bench: TestEnvironment,
  explore: ExploreOptions,
  context: BuildContext,
): Subject {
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
  const runnerAt = lazyMap((_commit: string) => runnerOn(bench, explore, context));
  let current: string | undefined;
  return async (commit, tests, bootAnew) => {
    if (current !== commit) await checkOutCommit(history.repository, commit, worktree, history.options);
    current = commit;
    const then = tests.map(testThen);
    // A module that this commit lacks is refused like any folder without one.
    for (const { path } of then.flatMap(({ suite }) => suite.modules)) mkdirSync(path, { recursive: true });
    return runnerAt(commit)(then, bootAnew);
  };
}
