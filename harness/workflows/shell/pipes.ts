import { constants } from 'node:fs';
import type { Readable } from 'node:stream';
import type { GuestShell } from '../../agent/guest-shell.js';
import { mustSucceed, type SideProcess } from '../../agent/side-process.js';
import { chmodCall, closeCall, mkfifoCall, openCall } from '../../agent/syscall.js';
import { copyIn, copyOut, type GuestDescriptor } from './streams.js';

const { O_RDONLY, O_WRONLY, O_NONBLOCK } = constants;
let commands = 0;

/**
 * Runs a line in the guest with our stdout and stderr, and `input` as its stdin. They go through named pipes,
 * which unlike a step's output have no limit. Returns the wait status.
 */
export async function runWithPipes(
  side: SideProcess,
  shell: GuestShell,
  line: string,
  input?: Readable,
): Promise<number> {
  const { agent, threads } = side;
  const stem = `/run/.kernrig-${++commands}`;
  const [stdin, stdout, stderr] = threads.map((worker, slot) => ({ agent, worker, slot })) as [
    GuestDescriptor,
    GuestDescriptor,
    GuestDescriptor,
  ];
  async function make({ slot }: GuestDescriptor): Promise<void> {
    await mustSucceed('make a pipe', agent.call(side.worker, mkfifoCall(`${stem}.${slot}`)));
    if (shell.user) await mustSucceed('share a pipe', agent.call(side.worker, chmodCall(`${stem}.${slot}`, 0o666)));
  }
  const open = ({ worker, slot }: GuestDescriptor, flags: number): Promise<unknown> =>
    mustSucceed('open a pipe', agent.call(worker, openCall(slot, `${stem}.${slot}`, flags)));
  await Promise.all([stdin, stdout, stderr].map(make));
  await Promise.all([stdout, stderr].map((pipe) => open(pipe, O_RDONLY | O_NONBLOCK)));

  const end = new AbortController();
  const ended = end.signal;
  async function feed(from: Readable): Promise<void> {
    // This blocks until the command opens its end. Data written earlier would be lost if we closed the pipe first.
    await open(stdin, O_WRONLY);
    for await (const bytes of from) if (!(await copyIn(stdin, bytes, ended))) break;
    await agent.call(stdin.worker, closeCall(stdin.slot));
  }
  // This is not awaited, because our stdin may never end. A read error counts as end of file.
  if (input) feed(input).catch(() => agent.call(stdin.worker, closeCall(stdin.slot)));
  const copied = Promise.all([copyOut(stdout, process.stdout, ended), copyOut(stderr, process.stderr, ended)]);
  const { status } = await side.run(`exec >${stem}.1 2>${stem}.2${input ? ` <${stem}.0` : ''}\n${line}`, shell);
  end.abort();
  await copied;
  return status;
}
