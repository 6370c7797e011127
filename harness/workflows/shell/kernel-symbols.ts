import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Agent } from '../../agent/agent.js';
import { workers } from '../../agent/protocol.js';
import { EnvironmentError } from '../../base/errors.js';
import { binutil, type Toolchain } from '../../build/toolchain/toolchain.js';

/** Builds an ELF file of function names and addresses from /proc/kallsyms, for a kernel that has no vmlinux. */
export async function symbolsFromGuest(
  agent: Agent,
  toolchain: Toolchain,
  folder: string,
  signal: AbortSignal,
): Promise<string> {
  const chunks: Buffer[] = [];
  const onOutput = (_: number, bytes: Buffer): void => void chunks.push(bytes);
  // Stop at the end of the text section, because the whole list exceeds the agent's limit on output.
  await agent.call(workers.test, { op: 'run', data: ["sed '/ __pfx_/d; / _etext$/q' /proc/kallsyms"], onOutput });
  const listed = [...`${Buffer.concat(chunks)}`.matchAll(/^(ffff[0-9a-f]{12}) [TtW] ([\w.]+)$/gm)];
  const functions = [...new Map(listed.toReversed().map(([, address, name]) => [name, BigInt(`0x${address}`)]))].sort(
    ([, a], [, b]) => Number(a - b),
  );
  const start = functions[0]?.[1];
  if (start === undefined) throw new EnvironmentError('this kernel has neither a vmlinux nor /proc/kallsyms');

  // ld drops the local symbols of a section that has no content.
  const labels = functions.map(
    ([name, at]) => `.org ${at - start}\n.globl "${name}"\n.type "${name}", %function\n"${name}":\n`,
  );
  writeFileSync(join(folder, 'kernel.s'), `.section .code, "ax", %nobits\n${labels.join('')}`);
  const options = { cwd: folder, writes: [folder], signal };
  await binutil(toolchain, 'as', ['-o', 'kernel.o', 'kernel.s'], options);
  const place = `--section-start=.code=${start.toString(16)}`;
  await binutil(toolchain, 'ld', [place, '--entry=0', '-o', 'vmlinux', 'kernel.o'], options);
  return join(folder, 'vmlinux');
}

/**
 * Finds some functions in the symbol table of vmlinux. gdb cannot be asked: the debug information also describes a weak
 * function that the linker replaced, and gdb may choose that one.
 */
export async function functionAddresses(
  names: string[],
  vmlinux: string,
  toolchain: Toolchain,
  signal: AbortSignal,
): Promise<Record<string, string>> {
  const listing = await binutil(toolchain, 'nm', ['--no-sort', '--extern-only', vmlinux], { signal });
  const found = listing.matchAll(new RegExp(`^([0-9a-f]+) \\w (${names.join('|')})$`, 'gm'));
  return Object.fromEntries([...found].map(([, address, name]) => [name, `0x${address}`]));
}
