import { InvalidValue } from './errors.js';

/** The names, in QEMU's monitor, of the registers that show what a CPU is doing. */
export interface Registers {
  counter: string;
  /** The link and frame registers are used to unwind the stack. */
  link?: string;
  frame?: string;
  status: string;
  /** The interrupt bit of `status`, and its value while interrupts are disabled. */
  interrupts: { mask: number; off: number };
  /** The low bits of `counter` at an interrupt's entry, where the interrupted code is not visible. */
  vector?: { mask: number; offset: number };
  /** This register is 1 while the CPU waits for an interrupt. */
  halted?: string;
  /**
   * The monitor command that shows a CPU's timer, and the number in its output that each tick reprograms. In some modes
   * no such number is shown. `served` matches in those, if no interrupt is waiting.
   */
  timer?: { command: string; setting: RegExp; served: RegExp };
}

/** An architecture's kernel options are in `kernel-configs/NAME.config`. */
export interface Architecture {
  /** As `--arch` and Kbuild's `ARCH=` spell it. */
  name: string;
  /** The architecture's names in Node, Debian, the GNU tools and an ELF header. */
  node: string;
  debian: string;
  triplet: string;
  elfMachine: number;
  folder: string;
  /** Where Kbuild leaves the image; the file's name is also the make target. */
  imagePath: string;
  /** objtool needs libelf on the host. */
  objtool: boolean;
  /** The options that a finished kernel needs built in to boot in QEMU with a console. */
  essentials: string[];
  qemu: {
    program: string;
    /** The program's other names and places on a host of this architecture. */
    otherNames: string[];
    /** The distributions' packages, where they are not named after the program. */
    packages: Record<string, string>;
    machine: string;
    /** The machine for a kernel that needs PCI, if `machine` has none. */
    pciMachine?: string;
    /** Whether the machine with PCI announces a new device through ACPI. */
    acpiHotplug: boolean;
    /** Whether the kernel finds virtio-mmio devices in the reverse order of QEMU's arguments. */
    reversesMmio: boolean;
    /** The CPU model under emulation, and under KVM. */
    cpu: string;
    kvmCpu: string;
    console: string;
    /** The kernel parameter that selects the reset method. */
    reboot?: string;
    /** The kernel parameters that make an NMI print every CPU's stack. Absent if the machine has no NMI. */
    nmi?: string;
    /** The host reads these to detect a stuck CPU and, without an NMI, to get its stack. */
    registers: Registers;
    /** Whether an emulated guest shares the host's TSC, and must be told its rate. */
    tsc: boolean;
  };
}

export const architectures = {
  x86_64: {
    name: 'x86_64',
    node: 'x64',
    debian: 'amd64',
    triplet: 'x86_64-linux-gnu',
    elfMachine: 62,
    folder: 'arch/x86',
    imagePath: 'arch/x86/boot/bzImage',
    objtool: true,
    essentials: ['X86_64', 'SERIAL_8250_CONSOLE', 'VIRTIO_MMIO_CMDLINE_DEVICES'],
    qemu: {
      program: 'qemu-system-x86_64',
      // The RHEL family has only this name, and keeps the program out of PATH.
      otherNames: ['qemu-kvm', '/usr/libexec/qemu-kvm'],
      packages: {
        apt: 'qemu-system-x86',
        dnf: 'qemu-kvm',
        pacman: 'qemu-system-x86',
        zypper: 'qemu-x86 qemu-microvm',
      },
      machine: 'microvm,acpi=off,rtc=on',
      pciMachine: 'q35,sata=off,smbus=off,smm=off',
      acpiHotplug: true,
      reversesMmio: false,
      // SMAP and SMEP make the direct use of a user pointer fault. The rest completes x86-64-v2. A named model
      // such as Nehalem would bring features that the emulator lacks and warns of, and slow mitigations.
      cpu: 'qemu64,+smap,+smep,+ssse3,+sse4.1,+sse4.2,+popcnt',
      // The PMU raises NMIs of its own, and the guest panics on any NMI that it cannot explain.
      kvmCpu: 'host,pmu=off',
      console: 'ttyS0',
      reboot: 'reboot=t',
      nmi: 'unknown_nmi_panic sysctl.kernel.panic_on_unrecovered_nmi=1',
      registers: {
        counter: 'RIP',
        status: 'RFL',
        interrupts: { mask: 0x200, off: 0 },
        halted: 'HLT',
        // Under KVM the timer is in deadline mode, where its count stays 0.
        timer: { command: 'info lapic', setting: /initial_count = (\d+)/, served: /tsc-deadline.*^IRR\s+\(none\)/ms },
      },
      tsc: true,
    },
  },
  arm64: {
    name: 'arm64',
    node: 'arm64',
    debian: 'arm64',
    triplet: 'aarch64-linux-gnu',
    elfMachine: 183,
    folder: 'arch/arm64',
    imagePath: 'arch/arm64/boot/Image',
    objtool: false,
    essentials: ['ARM64', 'SERIAL_AMBA_PL011_CONSOLE'],
    qemu: {
      program: 'qemu-system-aarch64',
      otherNames: [],
      packages: { apt: 'qemu-system-arm', zypper: 'qemu-arm' },
      // Version 2 of the interrupt controller stops at eight CPUs.
      machine: 'virt,gic-version=3',
      acpiHotplug: false,
      reversesMmio: true,
      // This core has PAN, so dereferencing a user pointer faults. "max" has pointer authentication, which is very slow
      // to emulate. cntfrq makes the counter tick every 1 ns instead of every 16.
      cpu: 'cortex-a76,cntfrq=1000000000',
      kvmCpu: 'host',
      console: 'ttyAMA0',
      registers: {
        counter: 'PC',
        link: 'X30',
        frame: 'X29',
        status: 'PSTATE',
        interrupts: { mask: 0x80, off: 0x80 },
        vector: { mask: 0x7ff, offset: 0x280 },
      },
      tsc: false,
    },
  },
} satisfies Record<string, Architecture>;

export const defaultArchitecture: Architecture = architectures.x86_64;

export const allArchitectures: Architecture[] = Object.values(architectures);

export function architectureNamed(name = defaultArchitecture.name): Architecture {
  const found = allArchitectures.find((arch) => arch.name === name);
  if (found) return found;
  const meant = allArchitectures.find((arch) => [arch.node, arch.debian, arch.triplet.split('-')[0]].includes(name));
  const advice = meant ? `write ${meant.name}` : `give ${allArchitectures.map((arch) => arch.name).join(' or ')}`;
  throw new InvalidValue(`cannot be "${name}"; ${advice}`);
}

export function isNative(arch: Architecture): boolean {
  return arch.node === process.arch;
}

/** The cross tools' prefix, as in `CROSS_COMPILE`. */
export function toolPrefix(arch: Architecture): string {
  return isNative(arch) ? '' : `${arch.triplet}-`;
}
