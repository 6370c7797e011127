import { readFileSync } from 'node:fs';
import { cpus, release, version } from 'node:os';
import type { Architecture } from '../../base/architecture.js';
import { digest } from '../../base/digest.js';
import { readJson, writeJson } from '../../build/cache/json-file.js';
import { rememberVersions, stampOf } from '../../build/cache/program-versions.js';
import type { BuildContext } from '../../build/context.js';
import { capture } from '../../host/subprocess.js';
import { requireProgram } from '../../host/tools.js';

// Asks which QEMU this host has, and what that QEMU was built with.

/** Identifies this QEMU and this processor. A snapshot is valid only for the same pair. */
export async function identifyHost(program: string, { cache }: BuildContext): Promise<string> {
  const banner = await rememberVersions([requireProgram(program)], () => capture(program, ['--version']), cache);
  return digest(banner, stampOf(program), cpus()[0]?.model);
}

/**
 * Under KVM, the host's kernel and the microcode decide which features the guest's CPU has. QEMU would restore a guest
 * that has lost one, and the guest would crash when it next used it.
 */
export function identifyKvm(): string {
  const [firstCpu = ''] = readFileSync('/proc/cpuinfo', 'utf8').split('\n\n');
  return digest(release(), version(), firstCpu.match(/^(flags|microcode)\b.*/gm));
}

/** The types of device that a QEMU has, by their names and aliases. */
export async function deviceTypes(program: string, signal: AbortSignal): Promise<Map<string, string>> {
  const help = await capture(program, ['-device', 'help'], { signal });
  const rows = [...help.matchAll(/^name "([^"]+)"(?:.*, alias "([^"]+)")?/gm)];
  return new Map(rows.flatMap(([, type = '', alias = type]) => [type, alias].map((name) => [name, type] as const)));
}

/** QEMU is slow to start, so a yes is remembered. A no is not, since another package may add the missing part. */
async function offers(
  program: string,
  part: string,
  ask: () => Promise<boolean>,
  { cache }: BuildContext,
): Promise<boolean> {
  const note = cache.note('qemu-offers', stampOf(program), part);
  if (readJson(note)) return true;
  const offered = await ask();
  if (offered) writeJson(note, true);
  return offered;
}

export function hasDevice(program: string, type: string, context: BuildContext): Promise<boolean> {
  return offers(program, `device ${type}`, async () => (await deviceTypes(program, context.signal)).has(type), context);
}

/** Whether QEMU lacks the machine that has no PCI. The RHEL family builds it without microvm. */
export async function needsPci({ qemu }: Architecture, context: BuildContext): Promise<boolean> {
  const { program, machine, pciMachine } = qemu;
  if (!pciMachine) return false;
  const [name] = machine.split(',');
  const ask = async (): Promise<boolean> =>
    (await capture(program, ['-machine', 'help'], { signal: context.signal })).includes(`\n${name} `);
  return !(await offers(program, `machine ${name}`, ask, context));
}
