import { groupBy } from '../../base/group-by.js';
import type { BuildContext } from '../../build/context.js';
import { inParallel } from '../../host/parallel.js';
import type { SelectedTest } from '../plan/job.js';
import type { FinishedTest, Tester } from './tester.js';

/**
 * Builds what the tests need with all CPUs, and then runs `jobs` tests at a time. Tests that need a machine to
 * themselves run last, grouped by boot. They finish in any order; `index` is a test's place in `tests`.
 */
export async function execute(
  tests: readonly SelectedTest[],
  tester: Tester,
  context: BuildContext,
  onFinished: (finished: FinishedTest, index: number) => void,
): Promise<void> {
  const boots: (string | undefined)[] = [];
  for (const selected of tests) boots.push((await tester.prepare(selected)).job?.launcher.exclusive);
  const byBoot = groupBy([...tests.entries()], ([index]) => boots[index]);
  const together = byBoot.get(undefined) ?? [];
  byBoot.delete(undefined);
  const run = async ([index, selected]: [number, SelectedTest]): Promise<void> =>
    onFinished(await tester.run(selected), index);
  await inParallel(together, context, run);
  await inParallel([...byBoot.values()].flat(), { ...context, jobs: 1 }, run);
}
