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
import { compilerCalled, identifyCompiler } from './compiler.js';

/** Where a tool works. In a container it sees only these paths of the host, each under its own name. */
export interface ToolPaths {
  cwd?: string;
  reads?: string[];
  writes?: string[];
}

export interface ToolOptions extends ToolPaths {
  signal: AbortSignal;
  /** Should kernrig be killed, this lock lasts until a tool on the host and its children are dead. */
  lock?: Lock;
}

export type RunningTool = Pick<ProcessGroup, 'stdout' | 'stderr' | 'exited'>;

/** A compiler and its binutils for one architecture, and the place where they run. */
export interface Toolchain {
  arch: Architecture;
  compiler: string;
  /** What makes the compiler build programs for `arch`. */
  flags: string[];
  /** What the names of its binutils start with: `aarch64-linux-gnu-`, or nothing. */
  prefix: string;
  /** As results show it: `gcc 12.2.0`. */
  description: string;
  /** Changes whenever the compiler, assembler or linker does. */
  id: string;
  /** Fails before long work starts, if something that it needs is missing. */
  check(work: 'kernel' | 'programs'): Promise<void>;
  start(program: string, args: string[], options: ToolOptions): Promise<RunningTool>;
  /** Whether a path that a tool names is the host's file. Any other is part of an image, and `id` covers it. */
  shares(path: string, paths: ToolPaths): boolean;
}

/** Nothing of the user's environment, such as ARCH or KCFLAGS, may change a build unseen, so a tool gets little else. */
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

/** Finds and identifies an installed compiler by its name or path. */
export async function findToolchain(name = 'gcc', arch = defaultArchitecture): Promise<Toolchain> {
  const prefix = toolPrefix(arch);
  const called = compilerCalled(name, arch);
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
    shares: () => true,
    check(work): Promise<void> {
      const { sources, kernel } = needsFor(arch);
      return requireNeeds(work === 'kernel' ? [...kernel, ...sources] : [staticLibrary(arch, [compiler, ...flags])]);
    },
  };
}

/** What tells Kbuild of a toolchain. */
export function kbuildVariables({ arch, compiler, prefix }: Toolchain): string[] {
  return [`ARCH=${arch.name}`, `CC=${compiler}`, ...(prefix ? [`CROSS_COMPILE=${prefix}`] : [])];
}

/** Runs a tool to its end. A failure is returned, unless it is an interruption or a full disk. */
export async function attemptTool(
  toolchain: Toolchain,
  program: string,
  args: string[],
  options: ToolOptions,
): Promise<Output> {
  return outputOf(program, await toolchain.start(program, args, options), options.signal);
}

/** Runs one of the binutils, such as `nm` or `size`, and returns what it printed. It may read each absolute path in `args`. */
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
