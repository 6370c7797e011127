import { readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { EnvironmentError, hostFaultIn, UsageError } from '../../base/errors.js';
import type { BuildContext } from '../../build/context.js';
import { busFor } from '../../build/kernel/finished-kernel.js';
import type { Kernel } from '../../build/kernel/kernel.js';
import { scratchFolder } from '../../host/scratch.js';
import { capture } from '../../host/subprocess.js';
import { requireProgram } from '../../host/tools.js';
import { deviceTypesIn, optionsIn } from '../../spec/suite/qemu-arguments.js';
import type { MachinePlan } from '../target.js';
import { hasHotplug } from './hotplug.js';
import { deviceTypes, hasDevice, needsPci } from './installed-qemu.js';

// Asks what a kernel and the QEMU at hand can do with a plan's devices.

/** The options that a kernel lacks for the machine with PCI. */
function lackingForPci({ config, toolchain }: Kernel): string {
  const options = ['PCI', 'VIRTIO_PCI', ...(toolchain.arch.qemu.pciMachine ? ['ACPI'] : [])];
  return options.flatMap((it) => (config.has(it) ? [] : `CONFIG_${it}`)).join(' and ');
}

/** A kernel that could do without PCI gets the machine with PCI if its devices need that, or if QEMU has no other. */
export async function kernelForMachine({ kernel, devices }: MachinePlan, context: BuildContext): Promise<Kernel> {
  if (kernel.bus === 'pci') return kernel;
  const { arch } = kernel.toolchain;
  const noOther = await needsPci(arch, context);
  if (!noOther && !devices.some(({ onPci }) => onPci)) return kernel;
  const bus = busFor(kernel.config, arch, kernel.source, 'pci');
  if (noOther && bus !== 'pci') {
    throw new EnvironmentError(
      `${requireProgram(arch.qemu.program)} has no microvm machine, and ${kernel.source} lacks ${lackingForPci(kernel)} for q35; build it with them, or give --kernel a source tree`,
    );
  }
  return { ...kernel, bus };
}

/** The reason to skip the tests of a plan whose devices cannot be had. */
export async function whyNoDevices(
  { kernel, devices }: MachinePlan,
  context: BuildContext,
): Promise<string | undefined> {
  const { arch } = kernel.toolchain;
  const { program } = arch.qemu;
  const onPci = devices.find((device) => device.onPci);
  if (onPci && kernel.bus !== 'pci') return `needs ${lackingForPci(kernel)} for its ${onPci.name}`;
  // If a suite's raw arguments name a device that QEMU lacks, QEMU's own message is shown.
  for (const { name, plug, qemuArguments } of devices.filter(({ raw }) => !raw)) {
    for (const type of plug ? [plug.properties.driver] : deviceTypesIn(qemuArguments(kernel.bus ?? 'mmio', arch))) {
      if (!(await hasDevice(program, type, context)))
        return `needs the device ${type}${plug ? '' : ` for its ${name}`}, which this ${basename(requireProgram(program))} lacks`;
    }
  }
  return undefined;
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
