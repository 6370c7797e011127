import { CodeError, UsageError } from '../../base/errors.js';
import { packageFile } from '../../base/package-files.js';
import type { BuildContext } from '../../build/context.js';
import type { Kernel } from '../../build/kernel/kernel.js';
import type { Instrumentation } from '../../build/modules/instrument/thunks.js';
import { buildModules } from '../../build/modules/modules.js';
import { failsAny } from '../../spec/suite/faults.js';
import { withinBound } from '../../spec/suite/requirements.js';
import type { Suite, Test } from '../../spec/suite/suite.js';
import { formatPosition } from '../../spec/yaml/problems.js';
import type { Capabilities } from '../../target/target.js';
import { type Action, allSteps } from '../engine/action.js';
import { guestPathOf } from '../engine/guest-modules.js';
import type { Payload } from '../plan/job.js';
import { withOwnModule } from '../plan/own-modules.js';
import { buildSuiteModules } from '../plan/payload.js';

/** The build of its modules that a test needs, if that is not the plain one. */
export function instrumentationOf({ steps, uninitialized, faults, at }: Test<Action>): Instrumentation | undefined {
  if (steps.some(({ action }) => action.race) && (uninitialized || failsAny(faults)))
    throw new UsageError(
      `${formatPosition(at)}: "at: accesses" goes with neither "faults" nor "uninitialized"; give them a test of their own`,
    );
  const wanted = allSteps(steps).find(({ action }) => action.uses?.instrumentation)?.action.uses?.instrumentation;
  return wanted ?? (uninitialized ? 'coverage' : undefined);
}

/** The reason why modules cannot be instrumented on a kernel and machine, if there is one. */
export function whyNoProbe({ config, release }: Kernel, { discardKernel }: Capabilities): string | undefined {
  if (!config.has('X86_64')) return 'needs x86-64';
  if (!withinBound(release, { text: '', operator: '>=', version: [6, 1] })) return 'needs Linux 6.1 or later';
  const absent = ['DEBUG_FS', 'SMP'].find((option) => !config.has(option));
  if (absent) return `needs CONFIG_${absent}=y`;
  const present = ['CFI', 'CFI_CLANG', 'MODULE_SIG_FORCE'].find((option) => config.has(option));
  if (present) return `needs a kernel without CONFIG_${present}`;
  return discardKernel ? undefined : 'needs a kernel that is discarded after the test';
}

/** Replaces a payload's modules by instrumented builds, and adds guest/probe. Returns the reason if it cannot. */
export async function withProbe(
  payload: Payload,
  instrumentation: Instrumentation,
  { suite, kernel, can }: { suite: Suite<Action>; kernel: Kernel; can: Capabilities },
  context: BuildContext,
): Promise<Payload | string> {
  const why = suite.modules.length === 0 ? 'needs "modules"' : whyNoProbe(kernel, can);
  if (why) return `${why}, to instrument the modules`;
  try {
    const [folder, plain] = [packageFile('guest/probe'), { ...kernel, coverage: false }];
    const hooks = kernel.config.has('MODVERSIONS') ? (await buildModules(folder, plain, '', context)).exports : '';
    const built = await buildSuiteModules(suite, { ...plain, instrumentation }, context, hooks);
    const modules = payload.modules.map((module) => built.find(({ name }) => name === module.name) ?? module);
    const files = payload.files.map((file) => {
      const module = built.find((it) => guestPathOf(it) === file.path);
      return module ? { ...file, source: module.stripped } : file;
    });
    return await withOwnModule({ ...payload, modules, files }, folder, kernel, context);
  } catch (error) {
    if (!(error instanceof CodeError)) throw error;
    return `the modules cannot be instrumented: ${error.message}`;
  }
}
