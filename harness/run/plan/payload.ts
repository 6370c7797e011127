import { dirname } from 'node:path';
import { busyboxShell } from '../../agent/guest-shell.js';
import { displayPath } from '../../base/display-path.js';
import { UsageError } from '../../base/errors.js';
import { packageFile } from '../../base/package-files.js';
import type { BuildContext } from '../../build/context.js';
import { buildProgram } from '../../build/guest/programs.js';
import type { Kernel } from '../../build/kernel/kernel.js';
import { type BuiltModule, buildModules } from '../../build/modules/modules.js';
import type { ModuleParams } from '../../spec/suite/payload.js';
import type { Step } from '../../spec/suite/steps.js';
import type { Suite } from '../../spec/suite/suite.js';
import { Problems, suggest } from '../../spec/yaml/problems.js';
import type { Device } from '../../target/devices/device.js';
import type { MachinePlan } from '../../target/target.js';
import { type Action, allSteps } from '../engine/action.js';
import { guestPathOf, kernelName, type SuiteModule } from '../engine/guest-modules.js';
import { copyOf, type GuestFile } from './guest-files.js';
import type { Payload } from './job.js';
import { modprobeFiles } from './module-files.js';
import { withOwnModule } from './own-modules.js';
import { testedModules } from './tested-modules.js';
import { commandsOf, onPath, shellWithoutApplets, toolFiles } from './tools.js';
import { hostPathsOf, showsHostPath, type Userland, userlandAdditions } from './userland.js';
import { workdirFiles } from './workdir.js';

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

export async function buildSuiteModules(
  suite: Suite<Action>,
  kernel: Kernel,
  context: BuildContext,
  /** The Module.symvers of modules that are loaded before these. */
  earlierExports = '',
): Promise<SuiteModule[]> {
  const refuse = (why: string): UsageError => new UsageError(`${displayPath(suite.file)}: ${why}`);
  const all: SuiteModule[] = [];
  let imports = earlierExports;
  for (const spec of suite.modules) {
    const { path, params, load, make, only } = spec;
    const { modules, exports } = await buildModules(path, kernel, imports, context, make, only);
    imports += exports;
    const unknown = unknownParameter(params, modules);
    if (unknown) throw refuse(unknown);
    for (const module of modules) {
      if (all.some(({ name }) => name === module.name)) throw refuse(`two of its modules are called ${module.name}`);
      all.push({
        ...module,
        spec,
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

/** The copies of the files and folders under a suite's `files`. */
export const copiesOf = ({ files }: Suite<Action>): GuestFile[] =>
  Object.entries(files).flatMap(([path, source]) => copyOf(source, path));

/** The modules of some devices' drivers, for a kernel that does not have them built in. */
const driverModules = (devices: Device[], { config }: Kernel): string[] =>
  devices
    .flatMap(({ drivers }) => drivers)
    .flatMap(({ option, module }) => (module && config.get(option) === 'm' ? module : []));

/** The suite's modules and the kernel's own, with the files by which modprobe finds them. */
async function moduleFiles(
  suite: Suite<Action>,
  modules: SuiteModule[],
  { kernel, devices }: Pick<MachinePlan, 'kernel' | 'devices'>,
  forKmod: boolean,
): Promise<Pick<Payload, 'modules' | 'inTree' | 'inTreeParams' | 'files'>> {
  // This module provides /proc/config.gz.
  const configs = kernel.tree && kernel.config.get('IKCONFIG') === 'm' ? ['configs'] : [];
  const inTreeParams = new Map<string, ModuleParams>();
  for (const { name, params } of suite.modprobe)
    inTreeParams.set(kernelName(name), { ...inTreeParams.get(kernelName(name)), ...params });
  const named = [...inTreeParams.keys()];
  const needed = [
    ...configs,
    ...driverModules(devices, kernel),
    ...named,
    ...modules.flatMap(({ depends }) => depends),
  ];
  const inTree = await kernel.inTreeModules(needed.filter((name) => !modules.some((it) => it.name === name)));
  const sent = [...modules.map(({ name, stripped, depends }) => ({ name, file: stripped, depends })), ...inTree];
  for (const [name, params] of inTreeParams) {
    const words = Object.entries(params).map(([key, value]) => `${name}.${key}=${value}`);
    if (words.length === 0 || inTree.some((it) => it.name === name)) continue;
    const why = modules.some((it) => it.name === name)
      ? 'is one of its "modules", so its "params" go there'
      : `is built into this kernel, so its parameters go under "cmdline": ${words.join(' ')}`;
    throw new UsageError(`${displayPath(suite.file)}: ${name} ${why}`);
  }
  const builtIn = named.filter((name) => !sent.some((it) => it.name === name));
  const files = [
    ...sent.map((module) => ({ path: guestPathOf(module), source: module.file, mode: 0o644 })),
    ...modprobeFiles(kernel.release, sent, builtIn, forKmod),
  ];
  const tested = testedModules(suite, inTree, inTreeParams, kernel);
  for (const module of tested) {
    const unknown = unknownParameter(module.params, [module]);
    if (unknown) throw new UsageError(`${displayPath(suite.file)}: ${unknown}`);
  }
  const others = inTree.map(({ name }) => name).filter((name) => !tested.some((it) => it.name === name));
  return { modules: [...tested, ...modules], inTree: others, inTreeParams, files };
}

/** Builds a suite's modules and programs, and lists the files for its guests. */
export async function buildPayload(
  suite: Suite<Action>,
  { kernel, root, devices, userland }: Pick<MachinePlan, 'kernel' | 'root' | 'devices'> & { userland?: Userland },
  context: BuildContext,
): Promise<Payload> {
  const { user, env = {}, workdir } = suite;
  const guest = userland ? { shows: (path: string) => showsHostPath(userland, path) } : root;
  const tools = await toolFiles(suite, guest, context.signal);
  const modules = await buildSuiteModules(suite, kernel, context);
  const steps = suite.tests.flatMap((test) => test.steps);
  const forKmod = userland !== undefined || commandsOf(suite).some((name) => /^mod(probe|info)$/.test(name));
  const { files: ofModules, ...loaded } = await moduleFiles(suite, modules, { kernel, devices }, forKmod);
  checkModuleSteps(steps, loaded.modules);
  const files = [
    ...(userland ? userlandAdditions(userland, commandsOf(suite)) : shellWithoutApplets(suite, root)),
    ...ofModules,
    ...(workdir === undefined ? [] : await workdirFiles(workdir, modules, kernel, userland?.kind === 'host')),
  ];
  for (const program of suite.programs) {
    const { file } = await buildProgram({ ...program, folder: dirname(suite.file) }, kernel.toolchain, context);
    files.push({ path: onPath(program.name), source: file, mode: 0o755 });
  }
  const users = [user, ...allSteps(steps).map(({ action }) => action.uses?.user)];
  const hostPaths = userland?.kind === 'host' ? await hostPathsOf(suite, tools, kernel) : [];
  const forMount = await kernel.inTreeModules(driverModules(userland ? [userland.device] : [], kernel));
  const payload = {
    ...{ ...loaded, applets: root.applets, workdir, i2c: suite.board?.i2c },
    files: [...files, ...tools, ...copiesOf(suite)],
    userland: userland && { ...userland, modules: forMount.map(({ name }) => name), hostPaths },
    shell: { ...(userland?.shell ?? busyboxShell), user, env: { ...userland?.shell.env, ...env } },
    users: [...new Set(users.flatMap((name) => (name === undefined || name === 'root' ? [] : name)))],
  };
  const platform = suite.board?.platform?.join();
  return platform ? withOwnModule(payload, packageFile('guest/board'), kernel, context, { platform }) : payload;
}
