import { isAbsolute } from 'node:path';
import { type Architecture, defaultArchitecture, toolPrefix } from '../../base/architecture.js';
import { digest, digestFile } from '../../base/digest.js';
import { needsFor, requireNeeds, staticLibrary } from '../../host/checks.js';
import type { Lock } from '../../host/lock.js';
import {
  attempt,
  capture,
  type Output,
  outputOf,
  type ProcessGroup,
  spawnTethered,
  stdoutOf,
} from '../../host/subprocess.js';
import { requireProgram } from '../../host/tools.js';
import { type CompilerFacts, compilerCommand, identifyCompiler } from './compiler.js';

/** The paths that a tool uses. A container mounts only these. */
export interface ToolPaths {
  cwd?: string;
  reads?: string[];
  writes?: string[];
}

export interface ToolOptions extends ToolPaths {
  signal: AbortSignal;
  /** A tool on the host inherits this lock, so it stays held until the tool dies, even if kernrig is killed. */
  lock?: Lock;
}

export type RunningTool = Pick<ProcessGroup, 'stdout' | 'stderr' | 'exited'>;

/** A compiler and binutils for one architecture, on the host or in a container. */
export interface Toolchain extends CompilerFacts {
  arch: Architecture;
  compiler: string;
  /** The binutils' prefix, such as `aarch64-linux-gnu-`. */
  prefix: string;
  /** Changes whenever the compiler, assembler or linker does. */
  id: string;
  /** Throws if a program or library for this work is missing. */
  check(work: 'kernel' | 'programs'): Promise<void>;
  start(program: string, args: string[], options: ToolOptions): Promise<RunningTool>;
  /** Whether a path in a tool's output is a file of the host. Other files are in the image, which `id` covers. */
  isHostFile(path: string, paths: ToolPaths): boolean;
}

/** Tools get these variables and few others, so that the user's ARCH or KCFLAGS cannot silently change a build. */
export const fixedEnvironment = {
  LC_ALL: 'C',
  KBUILD_BUILD_USER: 'kernrig',
  KBUILD_BUILD_HOST: 'kernrig',
  KBUILD_BUILD_VERSION: '1',
  KBUILD_BUILD_TIMESTAMP: 'Thu Jan  1 00:00:00 UTC 1970',
};

async function startOnHost(program: string, args: string[], { cwd, signal, lock }: ToolOptions): Promise<RunningTool> {
  const { PATH, HOME, TMPDIR } = process.env;
  const env = { PATH, HOME, TMPDIR, ...fixedEnvironment };
  return spawnTethered(program, args, { cwd, env, extendEnv: false, signal, descriptors: lock && [lock.fd] });
}

export async function findToolchain(name = 'gcc', arch = defaultArchitecture): Promise<Toolchain> {
  const prefix = toolPrefix(arch);
  const called = compilerCommand(name, arch);
  const compiler = requireProgram(called);
  const tools = [compiler, requireProgram(`${prefix}ld`), requireProgram(`${prefix}as`)];
  const [versions, machine] = await Promise.all([
    Promise.all(tools.map((tool) => capture(tool, ['--version']))),
    attempt(compiler, ['-dumpmachine']),
  ]);
  const { description, flags } = identifyCompiler(called, arch, versions[0] ?? '', machine.stdout);
  return {
    arch,
    compiler,
    flags,
    prefix,
    description,
    id: digest(versions, tools.map(digestFile)),
    start: startOnHost,
    isHostFile: () => true,
    check(work): Promise<void> {
      const { sources, kernel } = needsFor(arch);
      return requireNeeds(work === 'kernel' ? [...kernel, ...sources] : [staticLibrary(arch, [compiler, ...flags])]);
    },
  };
}

export function kbuildVariables({ arch, compiler, prefix }: Toolchain): string[] {
  return [`ARCH=${arch.name}`, `CC=${compiler}`, ...(prefix ? [`CROSS_COMPILE=${prefix}`] : [])];
}

/** Runs a tool to its end. The caller must check the exit code. */
export async function attemptTool(
  toolchain: Toolchain,
  program: string,
  args: string[],
  options: ToolOptions,
): Promise<Output> {
  return outputOf(program, await toolchain.start(program, args, options), options.signal);
}

/** Runs a binutil such as `nm`, and returns its stdout. Absolute paths in `args` are made readable to it. */
export async function binutil(
  toolchain: Toolchain,
  name: string,
  args: string[],
  options: ToolOptions,
): Promise<string> {
  const program = `${toolchain.prefix}${name}`;
  const reads = [...(options.reads ?? []), ...args.filter(isAbsolute)];
  return stdoutOf(program, await attemptTool(toolchain, program, args, { ...options, reads }));
}
