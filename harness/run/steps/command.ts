import type { Reply } from '../../agent/connection.js';
import { decodeStatus, describeStatus, errnoName, signalName } from '../../agent/errno.js';
import { crashesSince, excuseCrashes } from '../detectors/crashes.js';
import { findStrayFiles } from '../detectors/stray-files.js';
import { failure, type StepContext, type StepFailure } from '../engine/action.js';
import { CommandOutput } from '../engine/output.js';

/** How a command ended. */
export interface CommandEnd {
  reply: Reply;
  /** What fails the step, whatever it expects of the status. */
  failed?: StepFailure;
}

/** A shell line for a step's lane. */
export interface GuestCommand {
  output: CommandOutput;
  run(): Promise<CommandEnd>;
}

interface CommandOptions {
  /** How many bytes of each stream the log keeps if the step passes. */
  keptOnPass: number;
  /** A status other than 0 after which the line goes on. */
  tolerated?: number;
}

/** Like `set -e`, but for one status. A busybox that is too old for the trap stops at every status. */
const stopUnless = (status: number): string =>
  `if trap 'case $? in ${status}) ;; *) exit ;; esac' ERR 2>/dev/null; then set -E; else set -e; fi; `;

/** The signal that ended a command. A shell turns the death of its child into 128 and the signal's number. */
export function fatalSignal(status: number): number | undefined {
  const { exit = 0, signal } = decodeStatus(status);
  return signal ?? (exit > 128 && exit <= 128 + 31 ? exit - 128 : undefined);
}

/** How a command ended, as the reason for a failure. */
export function describeEnd(status: number): string {
  const signal = decodeStatus(status).signal === undefined && fatalSignal(status);
  return `the command ${describeStatus(status)}${signal ? `, the shell's word for a death by ${signalName(signal)}` : ''}`;
}

/** A line that stops at the first command that fails. */
export function guestCommand(line: string, context: StepContext, options: CommandOptions): GuestCommand {
  const { session, lane, activity, signal } = context;
  const { keptOnPass, tolerated } = options;
  const output = new CommandOutput(context, keptOnPass);
  const request = {
    op: 'run' as const,
    ints: [tolerated === undefined],
    data: [tolerated === undefined ? line : stopUnless(tolerated) + line],
    onOutput: (stream: number, bytes: Buffer): void => output.add(stream === 0 ? 0 : 1, bytes),
  };

  async function run(): Promise<CommandEnd> {
    if (activity) activity.progress = () => output.tails();
    const logStart = session.agent.log.lines.length;
    const givenUp = (): void => output.log();
    signal.addEventListener('abort', givenUp);
    const [reply, stray] = await Promise.all([session.agent.call(lane, request), findStrayFiles(session, lane)]);
    signal.removeEventListener('abort', givenUp);

    const crashes = crashesSince(session, logStart);
    output.end(reply.extra, crashes.length > 0);
    if (reply.errno !== 0)
      return { reply, failed: failure(`the shell could not be started: ${errnoName(reply.errno)}`) };
    // A crash that the status tells of is for the step to judge.
    const told = crashes.filter((crash) => crash.signal === fatalSignal(Number(reply.ret)));
    if (!signal.aborted) excuseCrashes(session, told);
    return { reply, failed: stray };
  }
  return { output, run };
}

/** The start of a command, for a step's summary. */
export function firstLine(text: string): string {
  const [first = '', ...more] = text.trim().split('\n');
  return `${first.slice(0, 100)}${more.length > 0 || first.length > 100 ? ' …' : ''}`;
}
