import { writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { digest, digestFile } from '../../../base/digest.js';
import { packageFile } from '../../../base/package-files.js';
import type { Kernel } from '../../kernel/kernel.js';
import { binutil } from '../../toolchain/toolchain.js';
import { type Instrumentation, thunksFor } from './thunks.js';

// Builds a module with the compiler's instrumentation, and links it with the thunks that lead to guest/probe.

/** What an instrumented build adds to Kbuild's command. */
export interface InstrumentedBuild {
  cflags: string[];
  variables: string[];
  reads: string[];
  /** Changes with anything that changes the result. */
  id: string;
}

const atomicsHeader = packageFile('guest/probe/atomics.h');

function coverageFlags({ config }: Kernel, clang: boolean): string[] {
  const initialized = config.has('INIT_STACK_ALL_ZERO') || config.has('INIT_STACK_ALL_PATTERN');
  return [
    `-fsanitize-coverage=trace-pc,trace-cmp${clang ? ',no-prune' : ''}`,
    ...['strcmp', 'strncmp', 'memcmp'].map((name) => `-fno-builtin-${name}`),
    // The call of __fentry__ fills the stack with a pattern, which the compiler must not overwrite.
    ...[
      '-pg',
      '-mfentry',
      '-fno-omit-frame-pointer',
      ...(initialized ? ['-ftrivial-auto-var-init=uninitialized'] : []),
    ],
  ];
}

function accessFlags(clang: boolean): string[] {
  const parameter = (text: string): string => (clang ? `-mllvm -tsan-${text}` : `--param tsan-${text}`);
  const parameters = ['distinguish-volatile=1', ...(clang ? ['instrument-read-before-write=1'] : [])];
  return ['-fsanitize=thread', ...parameters.map(parameter), `-include ${atomicsHeader}`];
}

export function instrumentedBuild(kernel: Kernel): InstrumentedBuild | undefined {
  const { instrumentation, toolchain } = kernel;
  if (!instrumentation) return undefined;
  const clang = toolchain.description.includes('clang');
  const cflags = [...(instrumentation === 'coverage' ? coverageFlags(kernel, clang) : accessFlags(clang)), '-w'];
  const variables = [
    // The hooks are undefined until the thunks are linked, and objtool does not expect them where they stand.
    ...['KBUILD_MODPOST_WARN=1', 'CONFIG_OBJTOOL_WERROR=', 'CONFIG_FTRACE_MCOUNT_USE_OBJTOOL='],
    // The compiler refuses two sanitizers at once.
    ...(instrumentation === 'accesses' ? ['KASAN_SANITIZE=n', 'KCSAN_SANITIZE=n'] : []),
  ];
  const sample = thunksFor(['__fentry__', '__tsan_read4', 'kfree', '_printk', 'kernrig_call'], instrumentation);
  return {
    cflags,
    variables,
    reads: [atomicsHeader],
    id: digest(cflags, variables, digestFile(atomicsHeader), sample),
  };
}

/**
 * C that refers to each of the probe module's exports in a Module.symvers. The thunks are linked after modpost, which would
 * otherwise record no version for the hooks, and a kernel with CONFIG_MODVERSIONS would refuse the module.
 */
export function hookReferences(symvers: string): string {
  const hooks = symvers.match(/(?<=^\w+\t)\w+(?=\t\S*\bkernrig_probe\t)/gm) ?? [];
  return hooks.map((name) => `__asm__(".globl ${name}");\n`).join('');
}

/** The undefined symbols that a module only calls. A thunk must not stand in for a function's address. */
function calledIn(listing: string): string[] {
  const names = new Set(listing.match(/(?<=\*UND\*\s+[\da-f]+ )\S+/g));
  for (const [, type, name = ''] of listing.matchAll(/^[\da-f]+ R_X86_64_(\w+) +([\w.]+)/gm))
    if (type !== 'PLT32' && name !== '__tsan_init') names.delete(name);
  return [...names];
}

/** Writes the module `built`, with its thunks, to `linked` in the folder `draft`. */
export async function linkThunks(
  { built, linked, draft }: Record<'built' | 'linked' | 'draft', string>,
  instrumentation: Instrumentation,
  { toolchain }: Kernel,
  signal: AbortSignal,
): Promise<void> {
  const run = (tool: string, ...args: string[]): Promise<string> =>
    binutil(toolchain, tool, args, { writes: [draft], signal });
  const scratch = ['bare.o', 'thunks.s', 'thunks.o'].map((name) => join(draft, name));
  const [bare, source, thunks] = scratch as [string, string, string];
  await run('objcopy', '--strip-debug', built, bare);
  const { source: text, wrapped } = thunksFor(
    calledIn(await run('objdump', '--syms', '--reloc', bare)),
    instrumentation,
  );
  writeFileSync(source, text);
  await run('as', '--64', '-o', thunks, source);
  // ftrace would turn the calls of __fentry__ into no-ops.
  const unlisted = instrumentation === 'coverage' ? ['--remove-section=__mcount_loc'] : [];
  await run('objcopy', ...unlisted, built, bare);
  await run('ld', '-r', '-m', 'elf_x86_64', ...wrapped.map((name) => `--wrap=${name}`), '-o', linked, bare, thunks);
  await Promise.all(scratch.map((file) => rm(file)));
}
