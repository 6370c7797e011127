import { type Architecture, defaultArchitecture } from '../spec/architecture.js';
import type { Project } from '../spec/project.js';
import type { BuildContext } from './context.js';
import { findToolchain, type Toolchain } from './toolchain.js';

/** What the command line says of the compiler. */
export interface ToolchainChoice {
  toolchain?: string;
  arch?: Architecture;
}

/** The toolchain that `--toolchain` and `--arch` ask for. */
export function openToolchain(
  { toolchain, arch = defaultArchitecture }: ToolchainChoice,
  _project: Project,
  _context: BuildContext,
): Promise<Toolchain> {
  return findToolchain(toolchain, arch);
}
