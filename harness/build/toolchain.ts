import { basename, isAbsolute } from 'node:path';
import { EnvironmentError } from '../errors.js';
import { checkHost } from '../host/checks.js';
import { capture, type Output, outputOf, type ProcessGroup, spawnTethered } from '../host/subprocess.js';
import { requireProgram } from '../host/tools.js';
import { type Architecture, defaultArchitecture, isNative } from '../spec/architecture.js';
import type { Lock } from './cache/lock.js';
import { digest, digestFile } from './digest.js';

/** Where a tool works. In a container it sees only these paths of the host, each under its own name. */
export interface ToolOptions {
  cwd?: string;
  reads?: string[];
  writes?: string[];
  signal: AbortSignal;
  /** Should kernrig be killed, this lock lasts until the tool and its children are dead. */
  lock?: Lock;
}

export type RunningTool = Pick<ProcessGroup, 'stdout' | 'stderr' | 'exited'>;

/** A compiler and its binutils for one architecture, and the place where they run. */
export interface Toolchain {
  arch: Architecture;
  compiler: string;
  /** What the names of its binutils start with: `aarch64-linux-gnu-`, or nothing. */
  prefix: string;
  /** As results show it: `gcc 12.2.0`. */
  description: string;
  /** Changes whenever the compiler, assembler or linker does. */
  id: string;
  /** Fails before long work starts, if something that it needs is missing. */
  check(work: 'kernel' | 'programs'): Promise<void>;
  start(program: string, args: string[], options: ToolOptions): Promise<RunningTool>;
}

/** Finds and identifies an installed compiler by its name or path. */
export async function findToolchain(name = 'gcc', arch = defaultArchitecture): Promise<Toolchain> {
  const prefix = isNative(arch) ? '' : `${arch.triplet}-`;
  const called = /^gcc(-\d+)?$/.test(name) ? `${prefix}${name}` : name;
  const compiler = requireProgram(called);
  const tools = [compiler, requireProgram(`${prefix}ld`), requireProgram(`${prefix}as`)];
  const versions = await Promise.all(tools.map((tool) => capture(tool, ['--version'])));
  const version = /\d+\.\d+\.\d+(?=\s|$)/.exec(versions[0] ?? '')?.[0] ?? 'of unknown version';
  return {
    arch,
    compiler,
    prefix,
    description: `${basename(called)} ${version}`,
    id: digest(versions, tools.map(digestFile)),
    check: (work) => checkHost(work, arch),
    start: async (program, args, { cwd, signal, lock }) =>
      spawnTethered(program, args, {
        cwd,
        env: buildEnvironment(),
        extendEnv: false,
        signal,
        descriptors: lock && [lock.fd],
      }),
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
  const { exitCode, signal, stdout, stderr } = await attemptTool(toolchain, program, args, { ...options, reads });
  if (exitCode === 0) return stdout;
  throw new EnvironmentError(`${program} failed (${signal ?? `exit ${exitCode}`}): ${stderr.trim()}`);
}

/** The whole environment of a compiler: nothing of the user's, such as ARCH or KCFLAGS, may change a build unseen. */
export function buildEnvironment(): Record<string, string | undefined> {
  const { PATH, HOME, TMPDIR } = process.env;
  return {
    PATH,
    HOME,
    TMPDIR,
    LC_ALL: 'C',
    KBUILD_BUILD_USER: 'kernrig',
    KBUILD_BUILD_HOST: 'kernrig',
    KBUILD_BUILD_VERSION: '1',
    KBUILD_BUILD_TIMESTAMP: 'Thu Jan  1 00:00:00 UTC 1970',
  };
}
