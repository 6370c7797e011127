import { type Architecture, defaultArchitecture } from '../../base/architecture.js';
import { InvalidValue, UsageError } from '../../base/errors.js';
import { findProgram } from '../../host/tools.js';
import type { Project } from '../../spec/project/project.js';
import { type ContainerSpec, parseToolchain, type ToolchainSpec } from '../../spec/project/toolchains.js';
import { suggest } from '../../spec/yaml/problems.js';
import type { BuildContext } from '../context.js';
import { findToolchain, type Toolchain } from './toolchain.js';

export interface ToolchainChoice {
  toolchain?: string;
  arch?: Architecture;
}

function specOf(name: string, { toolchains = {} }: Project): ToolchainSpec {
  try {
    const spec = parseToolchain(name, toolchains);
    // Report a misspelt name of a project's toolchain as a typo, not as a compiler to install.
    const meant =
      Object.hasOwn(toolchains, name) || /^(?:gcc|clang)(?:-\d+)?$/.test(name)
        ? ''
        : suggest(name, Object.keys(toolchains));
    if (spec.compiler && meant.includes('did you mean') && !findProgram(name))
      throw new InvalidValue(`cannot be "${name}"${meant}`);
    return spec;
  } catch (error) {
    throw error instanceof InvalidValue ? new UsageError(`--toolchain ${error.message}`) : error;
  }
}

const defaultToolchain = 'gcc';

const isContainer = (spec: ToolchainSpec): spec is ContainerSpec => 'image' in spec || 'dockerfile' in spec;

/** Whether the toolchain of a name is installed on the host, rather than in a container. */
export const runsOnHost = (name: string | undefined, project: Project): boolean =>
  !isContainer(specOf(name ?? defaultToolchain, project));

/** The container code is loaded only for a toolchain that needs it. */
export async function openToolchain(
  { toolchain = defaultToolchain, arch = defaultArchitecture }: ToolchainChoice,
  project: Project,
  context: BuildContext,
): Promise<Toolchain> {
  const spec = specOf(toolchain, project);
  if (!isContainer(spec)) return findToolchain(spec.compiler, arch, context);
  const { containerToolchain } = await import('./containers/container-toolchain.js');
  return containerToolchain(spec, arch, context);
}
