import { dirname } from 'node:path';
import { displayPath } from '../../base/display-path.js';
import { UsageError } from '../../base/errors.js';
import type { InTreeModule } from '../../build/kernel/in-tree-modules.js';
import type { Kernel } from '../../build/kernel/kernel.js';
import { parametersOf } from '../../build/modules/parameters.js';
import type { ModuleParams } from '../../spec/suite/payload.js';
import type { Suite } from '../../spec/suite/suite.js';
import type { Action } from '../engine/action.js';
import { kernelName, type SuiteModule } from '../engine/guest-modules.js';

/**
 * The kernel's own modules that a suite marks as `tested`, in load order. They are treated like the suite's modules. A
 * module that depends on one of them can only be loaded after it and unloaded before it, and so is among them too.
 */
export function testedModules(
  suite: Suite<Action>,
  inTree: InTreeModule[],
  params: ReadonlyMap<string, ModuleParams>,
  kernel: Kernel,
): SuiteModule[] {
  const names = new Set(suite.modprobe.flatMap(({ name, tested }) => (tested ? kernelName(name) : [])));
  for (const name of names) {
    if (!inTree.some((it) => it.name === name))
      throw new UsageError(
        `${displayPath(suite.file)}: ${name} cannot be "tested", because it is built into this kernel or is one of the suite's "modules"`,
      );
  }
  for (const { name, depends } of inTree) if (depends.some((it) => names.has(it))) names.add(name);
  return inTree
    .filter(({ name }) => names.has(name))
    .map(({ name, file, depends }) => {
      const [source = dirname(file)] = kernel.debugFolders;
      return {
        ...{ name, file, depends, stripped: file, path: `${name}.ko`, parameters: parametersOf(file) },
        ...{ sourceDir: source, buildDir: source, readKernelSource: kernel.readSource },
        ...{ params: params.get(name) ?? {}, load: true },
      };
    });
}
