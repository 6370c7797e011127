import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { EnvironmentError, hostFaultIn, UsageError } from '../../base/errors.js';
import { busFor } from '../../build/kernel/finished-kernel.js';
import type { Kernel } from '../../build/kernel/kernel.js';
import { scratchFolder } from '../../host/scratch.js';
import { capture } from '../../host/subprocess.js';
import { deviceTypesIn, optionsIn } from '../../spec/suite/qemu-arguments.js';
import type { MachinePlan } from '../target.js';
import { hasHotplug } from './hotplug.js';

// Asks what a kernel and the QEMU at hand can do with a plan's devices.

/** The types of device that a QEMU has, by their names and aliases. */
async function deviceTypes(program: string, signal: AbortSignal): Promise<Map<string, string>> {
  const help = await capture(program, ['-device', 'help'], { signal });
  const rows = [...help.matchAll(/^name "([^"]+)"(?:.*, alias "([^"]+)")?/gm)];
  return new Map(rows.flatMap(([, type = '', alias = type]) => [type, alias].map((name) => [name, type] as const)));
}

/** A kernel that could do without PCI gets the machine with PCI if its devices need that. */
export function kernelForDevices({ kernel, devices }: MachinePlan): Kernel {
  if (kernel.bus === 'pci' || !devices.some(({ onPci }) => onPci)) return kernel;
  return { ...kernel, bus: busFor(kernel.config, kernel.toolchain.arch, kernel.source, 'pci') };
}

/** The reason to skip the tests of a plan whose devices cannot be had. */
export async function whyNoDevices({ kernel, devices }: MachinePlan, signal: AbortSignal): Promise<string | undefined> {
  const { program, pciMachine } = kernel.toolchain.arch.qemu;
  const onPci = devices.find((device) => device.onPci);
  if (onPci && kernel.bus !== 'pci') {
    const options = ['PCI', 'VIRTIO_PCI', ...(pciMachine ? ['ACPI'] : [])].filter((it) => !kernel.config.has(it));
    return `needs ${options.map((it) => `CONFIG_${it}`).join(' and ')} for its ${onPci.name}`;
  }
  const wanted = devices.flatMap(({ plug }) => plug?.properties.driver ?? []);
  const types = wanted.length > 0 ? await deviceTypes(program, signal) : undefined;
  const lacking = wanted.find((type) => !types?.has(type));
  return lacking && `needs the device ${lacking}, which this ${program} lacks`;
}

/** The first of some types of device for which QEMU saves no state. QEMU would restore it as after a reset. */
async function withoutState(program: string, names: string[], signal: AbortSignal): Promise<string | undefined> {
  if (names.length === 0) return undefined;
  await using folder = await scratchFolder();
  const file = join(folder.path, 'vmstate');
  await capture(program, ['-machine', 'none', '-display', 'none', '-dump-vmstate', file], { signal });
  const [saved, types] = [JSON.parse(readFileSync(file, 'utf8')), await deviceTypes(program, signal)];
  // The state of a virtio device is listed under the type that has no transport.
  return names.find((name) => !((types.get(name) ?? name).replace(/^(virtio-.*)-pci.*/, '$1-device') in saved));
}

/** These options name no file of the host, which could change while the snapshot stays. */
const keptBySnapshot = ['-device', '-netdev', '-cpu', '-machine', '-M', '-global', '-rtc', '-name', '-uuid'];

/** Why a plan's machines must boot, as far as can be told before QEMU has started. */
export async function whyNoSnapshot(
  { kernel, devices }: MachinePlan,
  signal: AbortSignal,
): Promise<string | undefined> {
  const plugged = devices.find(({ plug }) => plug);
  if (plugged && !hasHotplug(kernel)) return `the ${plugged.name} cannot be plugged in without ACPI PCI hotplug`;
  const words = devices.flatMap(({ raw }) => raw?.words ?? []);
  const unknown = optionsIn(words).find(({ name }) => !keptBySnapshot.includes(name));
  if (unknown) return `a snapshot may not hold what ${unknown.name} adds`;
  const lost = await withoutState(kernel.toolchain.arch.qemu.program, deviceTypesIn(words), signal);
  return lost && `QEMU does not save the state of ${lost}`;
}

/** If QEMU exits at once with a suite's raw arguments, the suite is at fault. Any other error is returned as it is. */
export function blameRawArguments(error: unknown, { devices }: MachinePlan): unknown {
  if (!(error instanceof EnvironmentError && devices.some(({ raw }) => raw)) || hostFaultIn(error.message))
    return error;
  const [exit, said] = /^cannot boot the machine: QEMU exited with status \d+(?:: (.*))?/s.exec(error.message) ?? [];
  return exit ? new UsageError(`QEMU refuses the suite's "vm.qemu": ${said ?? 'it exited with no message'}`) : error;
}
