import type { BuildContext } from '../../build/context.js';
import { type KernelNeeds, mergeNeeds } from '../../build/kernel/needs.js';
import { moduleOptions } from '../../build/modules/module-needs.js';
import type { Device } from '../../target/devices/device.js';
import type { SelectedTest } from './job.js';
import { selftestsOf } from './selftests.js';

/** What a suite needs of its kernel, as far as can be told before anything is built. */
export async function suiteNeeds(
  suite: SelectedTest['suite'],
  devices: Device[],
  context: BuildContext,
): Promise<KernelNeeds> {
  const ofModules = await Promise.all(suite.modules.map(({ path }) => moduleOptions(path, context)));
  const selftests = suite.tests.flatMap(selftestsOf).map(({ folder }) => folder);
  return mergeNeeds(
    { required: suite.kconfig, inferred: ofModules.flat(), modules: suite.modprobe.map(({ name }) => name) },
    { selftests },
    ...devices.map(({ needs }) => needs),
  );
}
