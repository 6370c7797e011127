import type { BuildContext } from '../../build/context.js';
import type { Kernel } from '../../build/kernel/kernel.js';
import { buildModules } from '../../build/modules/modules.js';
import type { ModuleParams } from '../../spec/suite/payload.js';
import { guestPathOf } from '../engine/guest-modules.js';
import type { Payload } from './job.js';

/** Adds one of kernrig's modules to a payload. It is loaded after those that are there, and before the suite's. */
export async function withOwnModule(
  payload: Payload,
  folder: string,
  kernel: Kernel,
  context: BuildContext,
  params: ModuleParams = {},
): Promise<Payload> {
  const { modules } = await buildModules(folder, { ...kernel, coverage: false }, '', context);
  const files = modules.map((module) => ({ path: guestPathOf(module), source: module.stripped, mode: 0o644 }));
  return {
    ...payload,
    files: [...payload.files, ...files],
    inTree: [...payload.inTree, ...modules.map(({ name }) => name)],
    ownModules: { ...payload.ownModules, ...Object.fromEntries(modules.map(({ name, file }) => [name, file])) },
    inTreeParams: new Map([...(payload.inTreeParams ?? []), ...modules.map(({ name }) => [name, params] as const)]),
  };
}
