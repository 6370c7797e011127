import { once } from 'node:events';
import { lanes } from '../../agent/protocol.js';
import type { LogLine } from '../../base/log-line.js';
import { formatLogLine, parseConsole } from '../../base/log-line.js';
import { parseReports, startsFatalReport } from '../../findings/parse.js';
import { late, within } from '../../host/deadline.js';
import { hostStretch } from '../../host/load.js';
import type { Condition, Machine, MachineCapabilities, Stop } from '../target.js';
import { consoleOf, type LeasedBoot } from './leased-boot.js';
import { RunnerAgent } from './runner-agent.js';
import type { Channel } from './ssh/link.js';

/** A report is over when nothing has been added for so long, and must be over before a session gives up on it. */
const pauseMs = 1500;
const reportMs = 8000;
/** How long an agent that is alive, behind a link that is, may take to answer. */
const answerMs = 5000;

const crashed: Stop = { fault: 'guest', why: 'the kernel crashed' };

/** One test's use of a runner: an agent in a root of its own. */
export class MetalMachine implements Machine {
  readonly agent: RunnerAgent;
  readonly stopped: Promise<Stop>;
  bootLog: readonly LogLine[] = [];
  taintBefore = 0;
  readonly can: MachineCapabilities = { interrupt: () => this.#interrupt() };
  #condition: Condition = 'unknown';
  #stop: (stop: Stop) => void = () => {};
  /** The console as it was when the machine stopped; what follows is the next boot's. */
  #lastConsole?: string;
  #stacks = '';
  #dying = false;
  #consoleRead = 0;
  readonly #signal: AbortSignal;
  readonly #onText = (): void => this.#readConsole();
  readonly #onAbort = (): void => this.#end({ fault: 'environment', why: 'the run was interrupted' });

  /** `finish` is told how the test left the machine, and whether it still answers. */
  constructor(
    private readonly stay: LeasedBoot,
    private readonly channel: Channel,
    signal: AbortSignal,
    private readonly finish: (condition: Condition, alive: boolean) => Promise<void>,
  ) {
    this.#signal = signal;
    this.agent = new RunnerAgent(channel.output, channel.input, stay.nextRecord);
    this.stopped = new Promise((resolve) => {
      this.#stop = resolve;
    });
    stay.console.on('text', this.#onText);
    signal.addEventListener('abort', this.#onAbort);
    if (signal.aborted) this.#onAbort();
    // The lease's reason is the better one, and follows at once if the link is the cause.
    void channel.ended.then(async (why) => {
      const ofLease = await within(pauseMs, stay.lease.lost);
      this.#lose(ofLease === late ? `its agent ended (${why ?? 'exit 0'})` : ofLease);
    });
    this.agent.on('lost', (why) => channel.output.readableEnded || this.#lose(why));
  }

  /** Takes what was logged before the test, which is returned, and starts the test's own log. */
  async begin(): Promise<{ lines: LogLine[]; hole?: string; readsLog: boolean }> {
    const { readsLog } = await this.agent.hello();
    const { lines, hole } = await this.agent.idle();
    this.agent.log.on('line', (line) => startsFatalReport(line) && this.#die());
    await this.agent.hello();
    return { lines, hole, readsLog };
  }

  console(): string {
    return (this.#lastConsole ?? consoleOf(this.stay)) + this.#stacks;
  }

  /** Nothing can send a runner an NMI, but its kernel can, if it still answers. Like a guest, it then counts as stopped. */
  async #interrupt(): Promise<void> {
    const { agent } = this;
    const patience = answerMs * hostStretch();
    if ((await within(patience, agent.readText('/proc/uptime', lanes.router))) === late) {
      const reports = parseReports(parseConsole(this.console()));
      if (!reports.some(({ kind, fatal }) => fatal || kind === 'stall')) return this.#lose('it no longer answers');
    } else {
      const start = agent.log.lines.length;
      const asked = agent.control('/proc/sysrq-trigger', 'l', lanes.router).then(() => agent.sync());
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
    this.stay.console.off('text', this.#onText);
    this.#signal.removeEventListener('abort', this.#onAbort);
    this.stay.nextRecord = this.agent.log.next;
    using _channel = this.channel;
    this.channel.input.end();
    if (alive) await within(answerMs, this.channel.ended);
    await this.finish(this.#condition, alive);
  }

  #sinceLastTest(): readonly LogLine[] {
    return this.bootLog.slice(this.stay.booted?.log?.length ?? 0);
  }

  #readConsole(): void {
    const text = consoleOf(this.stay);
    const fresh = text.slice(Math.min(this.#consoleRead, text.length), text.lastIndexOf('\n') + 1);
    this.#consoleRead = text.lastIndexOf('\n') + 1;
    if (parseConsole(fresh).some(startsFatalReport)) void this.#die();
  }

  /** Lets a fatal report run to its end, on the network or on the console. */
  async #die(): Promise<void> {
    if (this.#dying) return;
    this.#dying = true;
    this.agent.stopBelieving();
    const deadline = performance.now() + reportMs;
    for (let left = reportMs; left > 0; left = deadline - performance.now()) {
      const heard = new AbortController();
      const more = Promise.any([once(this.agent.log, 'line', heard), once(this.stay.console, 'text', heard)]);
      const outcome = await within(Math.min(pauseMs * hostStretch(), left), more);
      heard.abort();
      if (outcome === late) break;
    }
    this.#end(crashed);
  }

  #lose(why: string): void {
    if (this.#dying) return;
    const { name, console } = this.stay.lease.link.spec;
    const blind =
      console === undefined ? 'if its kernel died, only a "console" command can show that' : this.stay.console.failure;
    const hint = blind && !this.stay.own.ownMachine ? `\n${blind}` : '';
    this.#end({ fault: 'environment', why: `the link to the runner ${name} was lost: ${why}${hint}` });
  }

  #end(stop: Stop): void {
    this.#lastConsole ??= consoleOf(this.stay);
    this.#stop(stop);
  }
}
