import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { defaultArchitecture } from '../../base/architecture.js';
import { EnvironmentError, UsageError } from '../../base/errors.js';
import { listApplets } from '../../build/guest/busybox.js';
import { scanFolder } from '../../build/modules/folder-content.js';
import { layoutOf } from '../../build/modules/module-layout.js';
import { readProjectPatch } from '../../build/patches/patches.js';
import { findBusybox } from '../../host/checks.js';
import { type Action, oraclesOf } from '../../run/engine/action.js';
import { checkModuleSteps, copiesOf } from '../../run/plan/payload.js';
import { toolFiles } from '../../run/plan/tools.js';
import { copyOfWorkdir } from '../../run/plan/workdir.js';
import { loadOracle } from '../../run/steps/match.js';
import type { Project } from '../../spec/project/project.js';
import type { Suite } from '../../spec/suite/suite.js';
import { openWorkspace } from '../setup/workspace.js';

async function checkModuleFolder(folder: string, signal: AbortSignal): Promise<void> {
  if (existsSync(join(folder, 'Kbuild'))) return;
  await using context = openWorkspace({}, signal);
  layoutOf(folder, await scanFolder(folder, 'module', context), new Map());
}

/** Checks the patches, "verify" modules, module folders, programs, tools and files that the suites name, as `run` would. */
export async function checkNamedFiles(project: Project, suites: Suite<Action>[], signal: AbortSignal): Promise<void> {
  const mistakes = new Set<string>();
  async function attempt(check: () => unknown): Promise<void> {
    try {
      await check();
    } catch (error) {
      if (error instanceof UsageError) mistakes.add(error.message);
      // A tool that this host lacks is not a mistake in the suite, which may run on another host.
      else if (!(error instanceof EnvironmentError)) throw error;
    }
  }

  for (const file of project.patches) await attempt(() => readProjectPatch(file));
  for (const folder of new Set(suites.flatMap(({ modules }) => modules.map(({ path }) => path))))
    await attempt(() => checkModuleFolder(folder, signal));
  const busybox = suites.some(({ tools }) => tools?.length) ? findBusybox() : undefined;
  const applets = busybox ? await listApplets(busybox, defaultArchitecture) : [];
  for (const suite of suites) {
    const steps = suite.tests.flatMap((test) => test.steps);
    for (const module of oraclesOf(steps)) await attempt(() => loadOracle(module));
    if (suite.modules.length === 0 && !suite.modprobe.some(({ tested }) => tested))
      await attempt(() => checkModuleSteps(steps, []));
    const { userland = 'busybox', workdir } = suite;
    const guest = userland === 'busybox' && busybox ? { applets } : { shows: () => false };
    await attempt(() => toolFiles(suite, guest, signal));
    await attempt(() => copiesOf(suite));
    if (workdir !== undefined && userland !== 'host') await attempt(() => copyOfWorkdir(workdir));
  }
  if (mistakes.size > 0) throw new UsageError([...mistakes].join('\n'));
}
