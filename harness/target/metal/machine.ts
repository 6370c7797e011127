import { once } from 'node:events';
import { workers } from '../../agent/protocol.js';
import { formatLogLine, type LogLine, parseConsole } from '../../base/log-line.js';
import { parseReports, startsFatalReport } from '../../findings/parse.js';
import { timedOut, within } from '../../host/deadline.js';
import { hostSlowdown } from '../../host/load.js';
import type { Condition, Machine, MachineCapabilities, Stop } from '../target.js';
import { consoleOf, type LeasedBoot } from './leased-boot.js';
import { RunnerAgent } from './runner-agent.js';
import type { RemoteScript } from './ssh/link.js';

/** A fatal report is complete after `pauseMs` of silence. `reportMs` ends it before the session would give up. */
const pauseMs = 1500;
const reportMs = 8000;
/** How long a live agent on a working link may take to answer. */
const answerMs = 5000;

const crashed: Stop = { fault: 'guest', why: 'the kernel crashed' };

/** The machine that one test gets on a runner: an agent in its own root folder. */
export class MetalMachine implements Machine {
  readonly agent: RunnerAgent;
  readonly stopped: Promise<Stop>;
  bootLog: readonly LogLine[] = [];
  taintBefore = 0;
  readonly can: MachineCapabilities = { interrupt: () => this.#interrupt() };
  #condition: Condition = 'unknown';
  #stop: (stop: Stop) => void = () => {};
  /** The console's text when the machine stopped. Later output belongs to the next boot. */
  #lastConsole?: string;
  #stacks = '';
  #dying = false;
  #consoleRead = 0;
  readonly #signal: AbortSignal;
  readonly #onText = (): void => this.#readConsole();
  readonly #onAbort = (): void => this.#end({ fault: 'environment', why: 'the run was interrupted' });

  /** `finish` receives the condition in which the test left the machine, and whether the machine still answers. */
  constructor(
    private readonly leased: LeasedBoot,
    private readonly channel: RemoteScript,
    signal: AbortSignal,
    private readonly finish: (condition: Condition, alive: boolean) => Promise<void>,
  ) {
    this.#signal = signal;
    this.agent = new RunnerAgent(channel.output, channel.input, leased.nextRecord);
    this.stopped = new Promise((resolve) => {
      this.#stop = resolve;
    });
    leased.console.on('text', this.#onText);
    signal.addEventListener('abort', this.#onAbort);
    if (signal.aborted) this.#onAbort();
    // If the link is the cause, the lease is lost a moment later, and has the more useful reason.
    void channel.ended.then(async (why) => {
      const ofLease = await within(pauseMs, leased.lease.lost);
      this.#lose(ofLease === timedOut ? `its agent ended (${why ?? 'exit 0'})` : ofLease);
    });
    this.agent.on('lost', (why) => channel.output.readableEnded || this.#lose(why));
  }

  /** Returns the lines that were logged before the test, and starts the test's own log. */
  async begin(): Promise<{ lines: LogLine[]; hole?: string; readsLog: boolean }> {
    const { readsLog } = await this.agent.hello();
    const { lines, whyIncomplete: hole } = await this.agent.idle();
    this.agent.log.on('line', (line) => startsFatalReport(line) && this.#awaitCrashReport());
    await this.agent.hello();
    return { lines, hole, readsLog };
  }

  console(): string {
    return (this.#lastConsole ?? consoleOf(this.leased)) + this.#stacks;
  }

  /**
   * Dumps the CPUs' stacks with SysRq-l, as the host cannot send a runner an NMI. The machine then counts as stopped.
   */
  async #interrupt(): Promise<void> {
    const { agent } = this;
    const patience = answerMs * hostSlowdown();
    if ((await within(patience, agent.readText('/proc/uptime', workers.router))) === timedOut) {
      const reports = parseReports(parseConsole(this.console()));
      if (!reports.some(({ kind, fatal }) => fatal || kind === 'stall')) return this.#lose('it no longer answers');
    } else {
      const start = agent.log.lines.length;
      const asked = agent.writeSetting('/proc/sysrq-trigger', 'l', workers.router).then(() => agent.sync());
      // The kernel waits up to 10 s for a CPU that does not take the NMI.
      await within(patience + 10_000, asked);
      const stacks = agent.log.lines.slice(start);
      this.#stacks = `\n${stacks.map((line) => `<${line.level}>${formatLogLine(line)}\n`).join('')}`;
    }
    this.#end({ fault: 'guest', why: 'the kernel is stuck' });
  }

  leave(condition: Condition): void {
    this.#condition = parseReports(this.#sinceLastTest()).length > 0 ? 'harmed' : condition;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    const alive = this.#lastConsole === undefined && !this.#dying;
    this.#end({ fault: 'environment', why: 'the test is over' });
    this.leased.console.off('text', this.#onText);
    this.#signal.removeEventListener('abort', this.#onAbort);
    this.leased.nextRecord = this.agent.log.next;
    using _channel = this.channel;
    this.channel.input.end();
    if (alive) await within(answerMs, this.channel.ended);
    await this.finish(this.#condition, alive);
  }

  #sinceLastTest(): readonly LogLine[] {
    return this.bootLog.slice(this.leased.booted?.log?.length ?? 0);
  }

  #readConsole(): void {
    const text = consoleOf(this.leased);
    const fresh = text.slice(Math.min(this.#consoleRead, text.length), text.lastIndexOf('\n') + 1);
    this.#consoleRead = text.lastIndexOf('\n') + 1;
    if (parseConsole(fresh).some(startsFatalReport)) void this.#awaitCrashReport();
  }

  /** Waits for the end of a fatal report, on the network or on the console, and then marks the machine as crashed. */
  async #awaitCrashReport(): Promise<void> {
    if (this.#dying) return;
    this.#dying = true;
    this.agent.ignoreReplies();
    const deadline = performance.now() + reportMs;
    for (let left = reportMs; left > 0; left = deadline - performance.now()) {
      const heard = new AbortController();
      const more = Promise.any([once(this.agent.log, 'line', heard), once(this.leased.console, 'text', heard)]);
      const outcome = await within(Math.min(pauseMs * hostSlowdown(), left), more);
      heard.abort();
      if (outcome === timedOut) break;
    }
    this.#end(crashed);
  }

  #lose(why: string): void {
    if (this.#dying) return;
    const { name, console } = this.leased.lease.link.spec;
    const blind =
      console === undefined
        ? 'if its kernel died, only a "console" command can show that'
        : this.leased.console.failure;
    const hint = blind && !this.leased.own.ownMachine ? `\n${blind}` : '';
    this.#end({ fault: 'environment', why: `the link to the runner ${name} was lost: ${why}${hint}` });
  }

  #end(stop: Stop): void {
    this.#lastConsole ??= consoleOf(this.leased);
    this.#stop(stop);
  }
}
