import type { Reply } from '../../agent/connection.js';
import { decodeStatus, describeStatus, errnoName, signalName } from '../../agent/errno.js';
import { runRequest } from '../../agent/guest-shell.js';
import type { CommandSettings } from '../../spec/suite/command-settings.js';
import { cString } from '../../spec/yaml/values.js';
import { crashesSince, excuseCrashes } from '../detectors/crashes.js';
import { findStrayFiles } from '../detectors/stray-files.js';
import { failure, type StepContext, type StepFailure } from '../engine/action.js';
import { CommandOutput } from '../engine/output.js';

/** A command line, which must fit the kernel's limit on one argument of execve(). */
export const commandSchema = cString.refine(
  (line) => Buffer.byteLength(line) < 128 * 1024,
  'is longer than 128 KiB; put the script under "files"',
);

interface CommandEnd {
  reply: Reply;
  /** A failure that applies whatever status the step expects. */
  failed?: StepFailure;
}

interface GuestCommand {
  output: CommandOutput;
  run(): Promise<CommandEnd>;
}

interface CommandOptions extends CommandSettings {
  /** How many bytes of each stream the log keeps if the step passes. */
  keptOnPass: number;
  /** A non-zero status that does not stop the command line. */
  tolerated?: number;
}

/** Like `set -e`, except for one status. A busybox too old for the ERR trap stops at every non-zero status. */
const stopUnless = (status: number): string =>
  `if trap 'case $? in ${status}) ;; *) exit ;; esac' ERR 2>/dev/null; then set -E; else set -e; fi; `;

/** Returns the signal that killed a command. A shell reports a killed child as 128 plus the signal's number. */
export function fatalSignal(status: number): number | undefined {
  const { exit = 0, signal } = decodeStatus(status);
  return signal ?? (exit > 128 && exit <= 128 + 31 ? exit - 128 : undefined);
}

/** Describes how a command ended, for a failure message. */
export function describeEnd(status: number): string {
  const signal = decodeStatus(status).signal === undefined && fatalSignal(status);
  return `the command ${describeStatus(status)}${signal ? `, the shell's word for a death by ${signalName(signal)}` : ''}`;
}

/** Prepares a command line for the step's worker. The line stops at the first command that fails. */
export function guestCommand(line: string, context: StepContext, options: CommandOptions): GuestCommand {
  const { session, worker, activity, signal } = context;
  const { keptOnPass, tolerated, user = session.shell.user, env } = options;
  const shell = { ...session.shell, user, env: { ...session.shell.env, ...env } };
  const output = new CommandOutput(context, keptOnPass);
  const request = {
    ...(tolerated === undefined ? runRequest(line, shell, true) : runRequest(stopUnless(tolerated) + line, shell)),
    onOutput: (stream: number, bytes: Buffer): void => output.add(stream === 0 ? 0 : 1, bytes),
  };

  async function run(): Promise<CommandEnd> {
    if (activity) activity.progress = () => output.tails();
    const logStart = session.agent.log.lines.length;
    const onAbort = (): void => output.log();
    signal.addEventListener('abort', onAbort);
    const [reply, stray] = await Promise.all([session.agent.call(worker, request), findStrayFiles(session, worker)]);
    signal.removeEventListener('abort', onAbort);

    const crashes = crashesSince(session, logStart);
    output.end(reply.extra, crashes.length > 0);
    if (reply.errno !== 0)
      return { reply, failed: failure(`the shell could not be started: ${errnoName(reply.errno)}`) };
    // If the status shows the crash, the step's `expect` decides whether it is a failure.
    const visible = crashes.filter((crash) => crash.signal === fatalSignal(Number(reply.ret)));
    if (!signal.aborted) excuseCrashes(session, visible);
    return { reply, failed: stray };
  }
  return { output, run };
}

/** The start of a command, for a step's summary. */
export function firstLine(text: string): string {
  const [first = '', ...more] = text.trim().split('\n');
  return `${first.slice(0, 100)}${more.length > 0 || first.length > 100 ? ' …' : ''}`;
}
