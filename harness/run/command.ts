import type { Reply } from '../agent/connection.js';
import type { StepContext } from './action.js';
import { tail } from './excerpt.js';

/** A shell line for a step's lane. */
export interface GuestCommand {
  run(): Promise<Reply>;
  /** What it has printed so far on stdout or stderr, and the last of both for a message. */
  printed(stream: 0 | 1): Buffer;
  tails(): string[];
}

export function guestCommand(line: string, { session, lane, activity }: StepContext): GuestCommand {
  const chunks: [Buffer[], Buffer[]] = [[], []];
  const printed = (stream: 0 | 1): Buffer => Buffer.concat(chunks[stream]);
  const tails = (): string[] => [...tail('stdout', printed(0)), ...tail('stderr', printed(1))];
  const onOutput = (stream: number, bytes: Buffer): void => void chunks[stream]?.push(bytes);
  function run(): Promise<Reply> {
    if (activity) activity.progress = tails;
    return session.agent.call(lane, { op: 'run', data: [line], onOutput });
  }
  return { run, printed, tails };
}

/** The start of a command, for a step's summary. */
export function firstLine(text: string): string {
  const [first = '', ...more] = text.trim().split('\n');
  return `${first.slice(0, 100)}${more.length > 0 || first.length > 100 ? ' …' : ''}`;
}
