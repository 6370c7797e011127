import type { Duplex } from 'node:stream';
import { Agent } from '../../agent/agent.js';
import { EnvironmentError } from '../../base/errors.js';
import type { LogLine } from '../../base/log-line.js';
import { timedOut, within } from '../../host/deadline.js';
import { cpuTimes, starvedShare } from '../../host/load.js';
import { formatDuration } from '../../host/progress.js';
import { type ProcessGroup, spawnTethered } from '../../host/subprocess.js';
import { BootError, type Machine, type MachineCapabilities, type Stop } from '../target.js';
import { type Invocation, qemuArguments } from './arguments.js';
import { sampleCpus } from './cpu-samples.js';
import { openDebugPort } from './debug-port.js';
import { hotplugOf } from './hotplug.js';
import { Qmp } from './qmp.js';

/** The descriptor on which QEMU reads `Invocation.incoming`. It is a socket, because QEMU 11 takes no plain file. */
export const incomingFd = 7;

const consoleKept = 2 ** 20;

/** Without ACPI a guest cannot switch itself off. It prints one of these lines, and spins. */
const halted = /^<0>\[[^\n]*\] reboot: (System halted|Power down|Power off not available)/m;

/** QEMU warns of a network that leads nowhere, which is what a guest is meant to have. */
const closedLink = /^.*warning: (hub|netdev) .*(has no peer|not connected to host network|with no nics)\n/gm;

export class QemuProcess implements Machine {
  readonly agent: Agent;
  readonly qmp: Qmp;
  readonly stopped: Promise<Stop>;
  readonly can: MachineCapabilities;
  readonly taintBefore = 0;
  bootLog: readonly LogLine[] = [];
  readonly #group: ProcessGroup;
  readonly #signal: AbortSignal;
  #console = '';
  #stderr = '';
  #cause?: Stop;

  constructor(invocation: Invocation, signal: AbortSignal, nextRecord = 0) {
    this.#signal = signal;
    this.#group = spawnTethered(invocation.plan.kernel.toolchain.arch.qemu.program, qemuArguments(invocation), {
      signal,
      cwd: invocation.plan.devices.find(({ raw }) => raw)?.raw?.folder,
      descriptors: ['pipe', 'pipe', 'pipe', ...(invocation.incoming ? ['pipe' as const] : [])],
    });
    const [control, serial, port, state] = this.#group.sockets as [Duplex, Duplex, Duplex, Duplex?];
    // If QEMU dies before it has read the state, `stopped` reports that.
    state?.on('error', () => {}).end(invocation.incoming);
    this.agent = new Agent(port, port, nextRecord);
    this.qmp = new Qmp(control);
    const { registers, nmi } = invocation.plan.kernel.toolchain.arch.qemu;
    this.can = {
      sampleCpus: () => sampleCpus(this.qmp, invocation.plan.cpus, registers),
      debug: () => openDebugPort(this.qmp),
      plug: hotplugOf(this.qmp, invocation),
    };
    if (nmi) this.can.interrupt = async () => void (await Promise.race([this.qmp.execute('inject-nmi'), this.stopped]));
    this.qmp.on('SHUTDOWN', ({ guest, reason }) => {
      if (guest)
        this.#cause ??= {
          fault: 'guest',
          why: reason === 'guest-reset' ? 'the guest rebooted' : 'the guest powered off',
        };
    });
    serial.setEncoding('utf8').on('data', (text: string) => this.#onConsole(text));
    this.#group.stdout.resume();
    this.#group.stderr.setEncoding('utf8').on('data', (text: string) => {
      this.#stderr = (this.#stderr + text).replace(closedLink, '').slice(0, 4096);
      // After these errors QEMU pauses instead of exiting.
      if (/KVM internal error|KVM: entry failed/.test(text))
        this.#end({ fault: 'environment', why: text.split('\n')[0] ?? text });
    });
    const drained = [control, serial].map((socket) => new Promise((resolve) => socket.once('close', resolve)));
    this.stopped = Promise.all([this.#group.exited, ...drained]).then(([{ signal: by, exitCode }]) => {
      const how = by ? `was killed by ${by}` : `exited with status ${exitCode}`;
      const full = by === 'SIGBUS' ? '; the disk that holds the cache may be full' : '';
      return (
        this.#cause ?? { fault: 'environment', why: `QEMU ${how}${full}${this.#stderr && `: ${this.#stderr.trim()}`}` }
      );
    });
  }

  console(): string {
    return this.#console;
  }

  leave(): void {}

  /**
   * Waits for a boot, restore or save. If the machine stops or takes too long, the error says whether the kernel or the
   * host is to blame.
   */
  async during<T>(what: 'boot' | 'restore' | 'save', ms: number, work: Promise<T>): Promise<T> {
    const outcome = await within(ms, Promise.race([work.then((value) => ({ value })), this.stopped]));
    this.#signal.throwIfAborted();
    if (outcome !== timedOut && 'value' in outcome) return outcome.value;
    const why = outcome === timedOut ? `the agent did not answer within ${formatDuration(ms)}` : outcome.why;
    // An emulated guest that gets too little CPU time spends it all on its timer, and looks just like one that hangs.
    const share = outcome === timedOut ? starvedShare(cpuTimes(this.#group.pid), ms) : undefined;
    if (share !== undefined) {
      throw new EnvironmentError(
        `cannot ${what} the machine: ${why}, on a host so busy that QEMU got ${Math.round(share * 100)}% of the time it wanted; lower the load or --jobs`,
      );
    }
    const guestsFault = what === 'boot' && (outcome === timedOut || outcome.fault === 'guest');
    if (guestsFault) throw new BootError(`the kernel did not boot: ${why}`, this.#console);
    throw new EnvironmentError(`cannot ${what} the machine: ${why}`);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#group.kill();
    await this.stopped;
  }

  #onConsole(text: string): void {
    this.#console += text;
    if (this.#console.length > 2 * consoleKept) this.#console = this.#console.slice(-consoleKept);
    if (text.includes('\n') && halted.test(this.#console.slice(-text.length - 200))) {
      this.#end({ fault: 'guest', why: 'the guest powered off' });
    }
  }

  #end(cause: Stop): void {
    this.#cause ??= cause;
    this.#group.kill();
  }
}
