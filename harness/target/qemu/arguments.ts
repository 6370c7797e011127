import type { Architecture } from '../../base/architecture.js';
import { withinBound } from '../../spec/suite/requirements.js';
import { qemuValue, virtioDevice } from '../devices/device.js';
import type { MachinePlan } from '../target.js';
import { hotplugArguments, type Slots } from './hotplug.js';

export type Accelerator = 'kvm' | 'tcg';

/** The settings of one QEMU process. */
export interface Invocation extends Slots {
  plan: MachinePlan;
  accel: Accelerator;
  /** The rate of the host's TSC, which an emulated guest shares. */
  tscKhz?: number;
  /** The file that holds the guest's memory. Unless it is shared, it is copy on write. */
  memoryFile?: { path: string; shared: boolean };
  /** The device state of a snapshot, which QEMU loads instead of booting. */
  incoming?: Buffer;
}

const always = ({ qemu }: Architecture): (string | undefined)[] => [
  // Warnings and worse reach the console, marked with their facility. The agent reads the whole log.
  `console=${qemu.console} loglevel=5 console_msg_format=syslog printk.devkmsg=on`,
  // After an oops nothing can be trusted, so the kernel stops, and QEMU with it.
  'oops=panic panic=-1',
  qemu.reboot,
  // An NMI from the host then prints every CPU's stack, even one that has interrupts off.
  qemu.nmi,
  'nokaslr',
];

/** Makes a panic print the stack of every CPU and every blocked task. Linux 6.18 deprecated the older parameter. */
const stacksOnPanic = (release: string): string =>
  withinBound(release, { text: '', operator: '>=', version: [6, 18] })
    ? 'panic_sys_info=all_bt,blocked_tasks'
    : 'panic_print=192';

/**
 * The settings for counting instructions. An instruction lasts a nanosecond, and so does a tick of the TSC. An idle
 * guest skips to its next timer, because a real sleep would bring the host's delays into the count. The APIC timer is
 * off, because its calibration spins for 240 million instructions, which is most of a boot.
 */
const counting = {
  arguments: ['-icount', 'shift=0,sleep=off'],
  tscKhz: 1_000_000,
  cmdline: 'nolapic_timer norandmaps',
};

/**
 * An emulated guest on a busy host miscalibrates its clock and its delay loop, so both are given on the command line.
 */
function clockRate(tscKhz: number | undefined, { kernel }: MachinePlan): string | undefined {
  const hz = Number(kernel.config.get('HZ'));
  return tscKhz === undefined ? undefined : `tsc_early_khz=${tscKhz} lpj=${Math.round((tscKhz * 1000) / hz)}`;
}

/**
 * Keeps the guest on its early TSC clocksource. A second after boot the initcall would stop all CPUs to switch to the
 * final one, and log that. After a fast boot, that would fall into every test.
 */
const trustedTsc = 'tsc=reliable no_timer_check initcall_blacklist=init_tsc_clocksource';

/**
 * Under KVM the guest's clock is kvm-clock. QEMU restores it and the TSC at different moments, so the watchdog would find
 * them apart, and log "Marking TSC unstable" in the middle of a test.
 */
const unwatchedTsc = 'tsc=nowatchdog';

/** The kernel's command line; the plan's own words come last, and so win. */
export function guestCommandLine({ plan, accel, tscKhz }: Invocation): string {
  const counted = plan.clock === 'instructions' ? counting : undefined;
  const { arch } = plan.kernel.toolchain;
  const timers = accel === 'kvm' ? [unwatchedTsc] : [trustedTsc, clockRate(counted?.tscKhz ?? tscKhz, plan)];
  // A distribution kernel's log buffer is too small to hold a long report until the agent reads it.
  const log = Number(plan.kernel.config.get('LOG_BUF_SHIFT')) < 20 ? 'log_buf_len=1M' : undefined;
  return [
    ...always(arch),
    stacksOnPanic(plan.kernel.release),
    log,
    ...(arch.qemu.tsc ? timers : []),
    counted?.cmdline,
    plan.cmdline,
  ]
    .filter(Boolean)
    .join(' ');
}

/**
 * QEMU's arguments. The guest gets a console, the agent's port and the plan's devices, but no network and no host file.
 */
export function qemuArguments(invocation: Invocation): string[] {
  const { plan, accel, memoryFile, incoming } = invocation;
  const { machine, pciMachine = machine, cpu, kvmCpu } = plan.kernel.toolchain.arch.qemu;
  const { bus = 'mmio' } = plan.kernel;
  const backend = memoryFile
    ? `memory-backend-file,mem-path=${qemuValue(memoryFile.path)},share=${memoryFile.shared ? 'on' : 'off'}`
    : 'memory-backend-ram';
  return [
    ['-machine', `${bus === 'pci' ? pciMachine : machine},memory-backend=ram`],
    ['-nodefaults', '-no-user-config', '-no-reboot', '-display', 'none'],
    ['-accel', accel, '-cpu', accel === 'kvm' ? kvmCpu : cpu, '-smp', `${plan.cpus}`],
    plan.clock === 'instructions' ? counting.arguments : [],
    ['-m', `${plan.memory}M`, '-object', `${backend},id=ram,size=${plan.memory}M`],
    ['-kernel', plan.kernel.image, '-initrd', plan.root.file, '-append', guestCommandLine(invocation)],
    // These are inherited socket pairs, so there is no port or path that another process could take or reach.
    ['-chardev', 'socket,id=qmp,fd=4', '-qmp', 'chardev:qmp'],
    ['-chardev', 'socket,id=console,fd=5', '-serial', 'chardev:console'],
    ['-chardev', 'socket,id=agent,fd=6', '-device', `${virtioDevice('serial', bus)},max_ports=2`],
    ['-device', 'virtserialport,chardev=agent,name=kernrig'],
    incoming ? ['-incoming', 'defer'] : [],
    hotplugArguments(invocation),
    // Raw arguments come last, so that they win, and so that their disks do not rename the others.
    plan.devices
      .toSorted((a, b) => Number(!!a.raw) - Number(!!b.raw))
      .flatMap((device) => device.qemuArguments(bus, plan.kernel.toolchain.arch)),
  ].flat();
}
