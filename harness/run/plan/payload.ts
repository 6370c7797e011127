import { statSync } from 'node:fs';
import { dirname } from 'node:path';
import { displayPath } from '../../base/display-path.js';
import { UsageError } from '../../base/errors.js';
import type { BuildContext } from '../../build/context.js';
import { buildProgram } from '../../build/guest/programs.js';
import type { Kernel } from '../../build/kernel/kernel.js';
import { type BuiltModule, buildModules } from '../../build/modules/modules.js';
import type { ModuleParams } from '../../spec/suite/payload.js';
import type { Step } from '../../spec/suite/steps.js';
import type { Suite } from '../../spec/suite/suite.js';
import { Problems, suggest } from '../../spec/yaml/problems.js';
import type { MachinePlan } from '../../target/target.js';
import { type Action, allSteps } from '../engine/action.js';
import { guestPathOf, kernelName, type SuiteModule } from '../engine/guest-modules.js';
import type { GuestFile, Payload } from './job.js';
import { toolFiles } from './tools.js';

/** The kernel accepts these parameters for every module. */
const anyModules = ['dyndbg', 'async_probe'];

const takes = (module: BuiltModule, name: string): boolean =>
  [...module.parameters, ...anyModules].includes(kernelName(name));

/** The kernel only warns of a misspelt parameter, and the test would then pass on the default. */
function unknownParameter(params: ModuleParams, modules: BuiltModule[]): string | undefined {
  const unknown = Object.keys(params).find((name) => !modules.some((module) => takes(module, name)));
  const names = modules.map(({ name }) => name).join(', ');
  return (
    unknown &&
    `${names} has no parameter "${unknown}"${suggest(
      unknown,
      modules.flatMap(({ parameters }) => parameters),
    )}`
  );
}

async function buildSuiteModules(suite: Suite<Action>, kernel: Kernel, context: BuildContext): Promise<SuiteModule[]> {
  const refuse = (why: string): UsageError => new UsageError(`${displayPath(suite.file)}: ${why}`);
  const all: SuiteModule[] = [];
  let imports = '';
  for (const { path, params, load, only } of suite.modules) {
    const { modules, exports } = await buildModules(path, kernel, imports, context, [], only);
    imports += exports;
    const unknown = unknownParameter(params, modules);
    if (unknown) throw refuse(unknown);
    for (const module of modules) {
      if (all.some(({ name }) => name === module.name)) throw refuse(`two of its modules are called ${module.name}`);
      all.push({
        ...module,
        load,
        params: Object.fromEntries(Object.entries(params).filter(([name]) => takes(module, name))),
      });
    }
  }
  return all;
}

/** Checks the steps that name a module. Module names are known only after the build. */
export function checkModuleSteps(steps: Step<Action>[], modules: SuiteModule[]): void {
  const problems = new Problems();
  for (const { at, action } of allSteps(steps)) {
    const used = action.uses?.module;
    if (!used) continue;
    const module = modules.find(({ name }) => name === used.name);
    const wrong = module
      ? unknownParameter(used.params, [module])
      : `the suite's "modules" build no module "${used.name}"${suggest(
          used.name,
          modules.map(({ name }) => name),
        )}`;
    if (wrong) problems.add(at, wrong);
  }
  problems.check();
}

/** The files of a suite's tools. Refuses a tool or program that has the name of another command in the guest. */
export async function checkedTools(suite: Suite<Action>, applets: string[], signal: AbortSignal): Promise<GuestFile[]> {
  const programs = suite.programs.map(({ name }) => name);
  const shadowed = programs.find((name) => applets.includes(name));
  if (shadowed) {
    throw new UsageError(
      `${displayPath(suite.file)}: busybox's shell would run its own ${shadowed}; give the program another "name"`,
    );
  }
  return toolFiles(suite, [...applets, ...programs], signal);
}

/** Builds a suite's modules and programs, and lists the files for its guests. */
export async function buildPayload(
  suite: Suite<Action>,
  { kernel, root, devices }: Pick<MachinePlan, 'kernel' | 'root' | 'devices'>,
  context: BuildContext,
): Promise<Payload> {
  const tools = await checkedTools(suite, root.applets, context.signal);
  const modules = await buildSuiteModules(suite, kernel, context);
  checkModuleSteps(
    suite.tests.flatMap((test) => test.steps),
    modules,
  );
  const files: GuestFile[] = modules.map((module) => ({
    path: guestPathOf(module),
    source: module.stripped,
    mode: 0o644,
  }));
  const drivers = devices
    .flatMap((device) => device.drivers)
    .flatMap(({ option, module }) => (module && kernel.config.get(option) === 'm' ? module : []));
  // This module provides /proc/config.gz.
  const configs = kernel.tree && kernel.config.get('IKCONFIG') === 'm' ? ['configs'] : [];
  const needed = [...configs, ...drivers, ...suite.modprobe, ...modules.flatMap(({ depends }) => depends)];
  const inTree = await kernel.inTreeModules(needed.filter((name) => !modules.some((it) => it.name === name)));
  for (const module of inTree) files.push({ path: guestPathOf(module), source: module.file, mode: 0o644 });
  for (const program of suite.programs) {
    const { file } = await buildProgram({ ...program, folder: dirname(suite.file) }, kernel.toolchain, context);
    files.push({ path: `/usr/local/bin/${program.name}`, source: file, mode: 0o755 });
  }
  files.push(...tools);
  for (const [path, source] of Object.entries(suite.files))
    files.push({ path, source, mode: statSync(source).mode & 0o100 ? 0o755 : 0o644 });
  return { modules, inTree: inTree.map(({ name }) => name), files, applets: root.applets };
}
