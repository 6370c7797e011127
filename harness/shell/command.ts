import { constants } from 'node:fs';
import type { Readable } from 'node:stream';
import { type SideProcess, succeeding } from '../agent/side-process.js';
import { EnvironmentError } from '../errors.js';
import { type Channel, copyIn, copyOut } from './streams.js';

const { O_RDWR, O_NONBLOCK } = constants;
let commands = 0;

/**
 * Runs a line in the guest with our stdout and stderr, and `input` as its stdin. They go through named pipes,
 * which unlike a step's output have no limit. Returns the wait status.
 */
export async function runCommand(side: SideProcess, line: string, input?: Readable): Promise<number> {
  const { agent, threads } = side;
  const stem = `/run/.kernrig-${++commands}`;
  const [stdin, stdout, stderr] = threads.map((lane, slot) => ({ agent, lane, slot })) as [Channel, Channel, Channel];
  const made = await side.run(`mkfifo ${stem}.0 ${stem}.1 ${stem}.2`);
  if (made.status !== 0) throw new EnvironmentError(`cannot make pipes in the guest: ${made.stderr}`);
  const open = ({ lane, slot }: Channel, flags: number): Promise<unknown> =>
    succeeding('open a pipe', agent.call(lane, { op: 'open', ints: [slot, flags], data: [`${stem}.${slot}`] }));
  // Opened both ways, a pipe neither waits for its other end nor reports that it is missing.
  for (const channel of [stdout, stderr]) await open(channel, O_RDWR | O_NONBLOCK);

  let over = false;
  const ended = (): boolean => over;
  async function feed(from: Readable): Promise<void> {
    // This waits for the command's end of the pipe: what was written before would be lost with an early close.
    await open(stdin, constants.O_WRONLY);
    for await (const bytes of from) if (!(await copyIn(stdin, bytes, ended))) break;
    await agent.call(stdin.lane, { op: 'close', ints: [stdin.slot] });
  }
  // Nobody waits for it, since our stdin may never end. One that cannot be read has ended.
  if (input) feed(input).catch(() => agent.call(stdin.lane, { op: 'close', ints: [stdin.slot] }));
  const copied = Promise.all([copyOut(stdout, process.stdout, ended), copyOut(stderr, process.stderr, ended)]);
  const { status } = await side.run(`exec >${stem}.1 2>${stem}.2${input ? ` <${stem}.0` : ''}\n${line}`);
  over = true;
  await copied;
  return status;
}
