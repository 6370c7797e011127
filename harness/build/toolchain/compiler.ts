import { basename } from 'node:path';
import { type Architecture, allArchitectures, toolPrefix } from '../../base/architecture.js';
import { UsageError } from '../../base/errors.js';

export interface CompilerFacts {
  /** As results show it: `gcc 12.2.0`. */
  description: string;
  /** The flags that select the architecture for programs. Kbuild adds its own. */
  flags: string[];
}

/** Each architecture has its own GCC, so `gcc` and `gcc-12` get the cross prefix. */
export function compilerCommand(name: string, arch: Architecture): string {
  return /^gcc(?:-\d+)?$/.test(name) ? `${toolPrefix(arch)}${name}` : name;
}

/** Parses the output of `--version` and `-dumpmachine`, and refuses a compiler for another architecture. */
export function identifyCompiler(name: string, arch: Architecture, banner: string, machine: string): CompilerFacts {
  const description = `${basename(name)} ${/\d+\.\d+\.\d+(?=\s|$)/.exec(banner)?.[0] ?? 'of unknown version'}`;
  const processor = (triplet: string): string | undefined => /^(\w+)-\S+$/.exec(triplet.trim())?.[1];
  const builds = processor(machine);
  if (builds === undefined || builds === processor(arch.triplet)) return { description, flags: [] };
  if (/\bclang version\b/.test(banner)) return { description, flags: [`--target=${arch.triplet}`] };
  const fitting = allArchitectures.find(({ triplet }) => processor(triplet) === builds);
  const advice = fitting ? `; pass --arch ${fitting.name}, or another --toolchain` : '';
  throw new UsageError(`${name} builds for ${machine.trim()}, and the architecture is ${arch.name}${advice}`);
}

/** The major version of a compiler that is not called Clang, from its description. */
export function gccMajor(description: string): number | undefined {
  const [, major] = /^(?!\S*clang)\S+ (\d+)\./.exec(description) ?? [];
  return major ? Number(major) : undefined;
}

/**
 * Kbuild's `CC`. Since GCC 15 the default language is C23, where `bool` and `false` are keywords, and the boot code of
 * older kernels names no `-std`. This restores the earlier default, and any `-std` of a Makefile overrides it.
 */
export function kbuildCompiler(compiler: string, description: string): string {
  return (gccMajor(description) ?? 0) >= 15 ? `${compiler} -std=gnu17` : compiler;
}
