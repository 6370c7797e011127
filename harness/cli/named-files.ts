import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { listApplets } from '../build/busybox.js';
import { scanFolder } from '../build/folder-content.js';
import { layoutOf } from '../build/module-layout.js';
import { readOwnPatch } from '../build/patches.js';
import { EnvironmentError, UsageError } from '../errors.js';
import { findBusybox } from '../host/checks.js';
import { type Action, oraclesOf } from '../run/action.js';
import { loadOracle } from '../run/match.js';
import { checkedTools, checkModuleSteps } from '../run/payload.js';
import { defaultArchitecture } from '../spec/architecture.js';
import type { Project } from '../spec/project.js';
import type { Suite } from '../spec/suite.js';
import { openWorkspace } from './workspace.js';

async function checkModuleFolder(folder: string, signal: AbortSignal): Promise<void> {
  if (existsSync(join(folder, 'Kbuild'))) return;
  await using context = openWorkspace({}, signal);
  layoutOf(folder, await scanFolder(folder, 'module', context), new Map());
}

/** Puts the patches, oracles, module folders, programs and tools that specs name through the checks of a run. */
export async function checkNamedFiles(project: Project, suites: Suite<Action>[], signal: AbortSignal): Promise<void> {
  const refusals = new Set<string>();
  async function attempt(check: () => unknown): Promise<void> {
    try {
      await check();
    } catch (error) {
      if (error instanceof UsageError) refusals.add(error.message);
      // What this host lacks is no mistake of the spec, and the host that runs it may have it.
      else if (!(error instanceof EnvironmentError)) throw error;
    }
  }

  for (const file of project.patches) await attempt(() => readOwnPatch(file));
  for (const folder of new Set(suites.flatMap(({ modules }) => modules.map(({ path }) => path))))
    await attempt(() => checkModuleFolder(folder, signal));
  const busybox = findBusybox();
  const applets = busybox ? await listApplets(busybox, defaultArchitecture) : [];
  for (const suite of suites) {
    const steps = suite.tests.flatMap((test) => test.steps);
    for (const module of oraclesOf(steps)) await attempt(() => loadOracle(module));
    if (suite.modules.length === 0) await attempt(() => checkModuleSteps(steps, []));
    await attempt(() => checkedTools(suite, applets, signal));
  }
  if (refusals.size > 0) throw new UsageError([...refusals].join('\n'));
}
