import { isAbsolute } from 'node:path';
import { type Architecture, defaultArchitecture, toolPrefix } from '../../base/architecture.js';
import { digest, digestFile } from '../../base/digest.js';
import { needsFor, requireNeeds, staticLibrary } from '../../host/checks.js';
import { attempt, capture, type Output, outputOf, stdoutOf } from '../../host/subprocess.js';
import { requireProgram } from '../../host/tools.js';
import { rememberVersions } from '../cache/program-versions.js';
import type { BuildContext } from '../context.js';
import { type CompilerFacts, compilerCommand, identifyCompiler, kbuildCompiler } from './compiler.js';
import { hostTools } from './host-tools.js';
import { startTool, type ToolOptions, type ToolRunner } from './tool-runner.js';

/** A compiler and binutils for one architecture, on the host or in a container. */
export interface Toolchain extends CompilerFacts, ToolRunner {
  arch: Architecture;
  compiler: string;
  /** The binutils' prefix, such as `aarch64-linux-gnu-`. */
  prefix: string;
  /** Changes whenever the compiler, assembler or linker does. */
  id: string;
  /** Throws if a program or library for this work is missing. */
  check(work: 'kernel' | 'programs'): Promise<void>;
}

type Tools = [compiler: string, linker: string, assembler: string];

async function identifyTools(tools: Tools): Promise<{ banner: string; machine: string; id: string }> {
  const [versions, machine] = await Promise.all([
    Promise.all(tools.map((tool) => capture(tool, ['--version']))),
    attempt(tools[0], ['-dumpmachine']),
  ]);
  return { banner: versions[0] ?? '', machine: machine.stdout, id: digest(versions, tools.map(digestFile)) };
}

export async function findToolchain(
  name = 'gcc',
  arch = defaultArchitecture,
  context?: BuildContext,
): Promise<Toolchain> {
  const prefix = toolPrefix(arch);
  const called = compilerCommand(name, arch);
  const compiler = requireProgram(called);
  const tools: Tools = [compiler, requireProgram(`${prefix}ld`), requireProgram(`${prefix}as`)];
  const { banner, machine, id } = await rememberVersions(tools, () => identifyTools(tools), context?.cache);
  const { description, flags } = identifyCompiler(called, arch, banner, machine);
  return {
    arch,
    compiler,
    flags,
    prefix,
    description,
    id,
    ...hostTools(compiler, prefix, context),
    check(work): Promise<void> {
      const { sources, kernel } = needsFor(arch);
      return requireNeeds(work === 'kernel' ? [...kernel, ...sources] : [staticLibrary(arch, [compiler, ...flags])]);
    },
  };
}

export function kbuildVariables({ arch, compiler, description, prefix }: Toolchain): string[] {
  const cc = kbuildCompiler(compiler, description);
  return [`ARCH=${arch.name}`, `CC=${cc}`, ...(prefix ? [`CROSS_COMPILE=${prefix}`] : [])];
}

/** Runs a tool to its end. The caller must check the exit code. */
export async function attemptTool(
  toolchain: Toolchain,
  program: string,
  args: string[],
  options: ToolOptions,
): Promise<Output> {
  return outputOf(program, await startTool(toolchain, program, args, options), options.signal);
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
