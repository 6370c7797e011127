import { isNative } from '../../base/architecture.js';
import { counted } from '../../base/counted.js';
import { EnvironmentError, UsageError } from '../../base/errors.js';
import type { BuildContext } from '../../build/context.js';
import { defaultSource } from '../../build/kernel/kernel-provider.js';
import { scratchFolder } from '../../host/scratch.js';
import { OwnFiles } from '../../results/store/own-files.js';
import type { Project } from '../../spec/project/project.js';
import { kernelChoice, openEnvironment } from '../setup/environment.js';
import type { TestOptions } from '../setup/options.js';
import { type CheckRequest, checkModules } from './check.js';
import type { ReportEntry } from './probe-report.js';

// A kernel takes minutes to build. Before that, `check` shows what the fixed probes find on the distribution's kernel.

/** Whether someone is waiting for a check of the usual kind, whose module is likely to suit the distribution's kernel too. */
export function wantsFirstLook(options: TestOptions, project: Project): boolean {
  const { kernel = defaultSource(project), arch } = kernelChoice(options, project);
  const isSpecial = (['target', 'toolchain', 'patch', 'kconfig', 'profile', 'grep', 'shard'] as const).some(
    (name) => options[name] !== undefined,
  );
  return !isSpecial && !process.env.CI && (!arch || isNative(arch)) && ['debian', 'tree', 'git'].includes(kernel.type);
}

function describe({ result, defect }: ReportEntry): string {
  const place = defect?.file ? `\n    ${defect.file}:${defect.line}   ${defect.source ?? ''}` : '';
  return `found on Linux ${result.kernel?.release}: ${result.suite} › ${result.name}${place}`;
}

/** Prints each defect as it is found. Nothing here is stored or counts towards the verdict, which must not depend on the cache. */
export async function firstLook(
  request: CheckRequest,
  { accel, cmdline }: TestOptions,
  project: Project,
  context: BuildContext,
): Promise<void> {
  const { note } = context.progress;
  note("the debug kernel has yet to be built, so here is a first look on your distribution's kernel");
  await using scratch = await scratchFolder();
  await using environment = openEnvironment(
    { kernel: 'prebuilt', accel, cmdline },
    { ...project, patches: [] },
    context,
  );
  const quick = { ...request, profile: undefined, onlyFixed: true, out: new OwnFiles(scratch.path) };
  let obstacle: string | undefined;
  try {
    const { defects } = await checkModules(quick, environment, context, (entry) => {
      if (entry.defect) note(describe(entry));
      else if (entry.result.failures) obstacle ??= entry.result.message;
    });
    if (defects.length > 0 || !obstacle)
      return note(`the first look found ${counted(defects.length, 'defect')}; the verdict comes from the debug kernel`);
  } catch (error) {
    if (!(error instanceof EnvironmentError || error instanceof UsageError) || context.signal.aborted) throw error;
    obstacle = error.message;
  }
  note(`the first look did not work, so on to the debug kernel: ${obstacle.split('\n', 2).join('\n')}`);
}
