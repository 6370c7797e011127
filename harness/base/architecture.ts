import { Refusal } from './errors.js';

/** What QEMU's monitor calls the registers that tell what a CPU is doing. */
export interface Registers {
  counter: string;
  /** These two lead to the stack, where the kernel keeps frame records. */
  link?: string;
  frame?: string;
  status: string;
  /** The bit of `status` that governs interrupts, and its value while they are off. */
  interrupts: { mask: number; off: number };
  /** The low bits of `counter` at the first instruction of an interrupt, where nothing shows what it has stopped. */
  vector?: { mask: number; offset: number };
  /** Is 1 while the CPU waits for an interrupt. */
  halted?: string;
  /** The monitor's command that shows a CPU's timer, and the number in its answer that each tick sets anew. */
  timer?: { command: string; setting: RegExp };
}

/** All that kernrig knows of an architecture. Its kernel options are in `kernel-configs/NAME.config`. */
export interface Architecture {
  /** As `--arch` and Kbuild's `ARCH=` spell it. */
  name: string;
  /** What Node, Debian, GNU tools and an ELF header call it. */
  node: string;
  debian: string;
  triplet: string;
  elfMachine: number;
  /** Its folder in a kernel's source. */
  folder: string;
  /** Where Kbuild leaves the image; the file's name is also the make target. */
  imagePath: string;
  /** Whether its build runs objtool, which needs libelf. */
  objtool: boolean;
  /** What a finished kernel must have built in to boot on QEMU's machine and have a console there. */
  essentials: string[];
  qemu: {
    program: string;
    /** Its package, where that is not named after the program. */
    packages: Record<string, string>;
    machine: string;
    /** The machine for a kernel that wants PCI, if that is another. */
    pciMachine?: string;
    /** The processor under emulation. */
    cpu: string;
    /** The device of the serial console. */
    console: string;
    /** How the kernel resets the machine. */
    reboot?: string;
    /** The words that make an NMI from the host print every CPU's stack; absent if the machine has no NMI. */
    nmi?: string;
    /** A stuck CPU is watched from outside through these. Without an NMI, they also give its stack. */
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
      packages: {
        apt: 'qemu-system-x86',
        dnf: 'qemu-system-x86',
        pacman: 'qemu-system-x86',
        zypper: 'qemu-x86 qemu-microvm',
      },
      machine: 'microvm,acpi=off,rtc=on',
      pciMachine: 'q35,sata=off,smbus=off,smm=off',
      // SMAP and SMEP make the direct use of a user pointer fault. The rest completes x86-64-v2. A named model
      // such as Nehalem would bring features that the emulator lacks and warns of, and slow mitigations.
      cpu: 'qemu64,+smap,+smep,+ssse3,+sse4.1,+sse4.2,+popcnt',
      console: 'ttyS0',
      reboot: 'reboot=t',
      nmi: 'unknown_nmi_panic sysctl.kernel.panic_on_unrecovered_nmi=1',
      registers: {
        counter: 'RIP',
        status: 'RFL',
        interrupts: { mask: 0x200, off: 0 },
        halted: 'HLT',
        timer: { command: 'info lapic', setting: /initial_count = (\d+)/ },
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
      packages: { apt: 'qemu-system-arm', zypper: 'qemu-arm' },
      // Version 2 of the interrupt controller stops at eight CPUs.
      machine: 'virt,gic-version=3',
      // This core has PAN, which makes the direct use of a user pointer fault.
      // "max" has pointer authentication, which is very slow to emulate. The counter ticks each nanosecond, not each 16.
      cpu: 'cortex-a76,cntfrq=1000000000',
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

/** The architecture that `--arch` names. */
export function architectureNamed(name = defaultArchitecture.name): Architecture {
  const found = allArchitectures.find((arch) => arch.name === name);
  if (found) return found;
  const meant = allArchitectures.find((arch) => [arch.node, arch.debian, arch.triplet.split('-')[0]].includes(name));
  const advice = meant ? `write ${meant.name}` : `give ${allArchitectures.map((arch) => arch.name).join(' or ')}`;
  throw new Refusal(`cannot be "${name}"; ${advice}`);
}

/** Whether this host runs an architecture's programs, and so needs no cross tools for it. */
export function isNative(arch: Architecture): boolean {
  return arch.node === process.arch;
}

/** What the names of an architecture's GCC and binutils start with on this host. */
export function toolPrefix(arch: Architecture): string {
  return isNative(arch) ? '' : `${arch.triplet}-`;
}
