import { constants } from 'node:fs';
import type { GuestShell } from '../../agent/guest-shell.js';
import { mustSucceed, type SideProcess } from '../../agent/side-process.js';
import { chmodCall, inOut, ioctlCall, openCall } from '../../agent/syscall.js';
import { shellJoin } from '../../base/shell-line.js';
import { copyIn, copyOut } from './streams.js';

const { O_RDWR, O_NOCTTY, O_NONBLOCK } = constants;
const requests = { TIOCSPTLCK: 0x40045431, TIOCGPTN: 0x80045430, TIOCSWINSZ: 0x5414 };
const [master, slave] = [0, 1];
/** Ctrl-], as in telnet. */
const escapeKey = 0x1d;

/** The size of our terminal, as a `struct winsize`. */
function windowSize(): Buffer {
  const size = Buffer.alloc(8);
  size.writeUInt16LE(process.stdout.rows || 24, 0);
  size.writeUInt16LE(process.stdout.columns || 80, 2);
  return size;
}

/**
 * Runs a line on a pseudo-terminal in the guest, and forwards every key except Ctrl-]. Returns the wait
 * status, or undefined after that key or once `signal` is aborted.
 */
export async function runInTerminal(
  side: SideProcess,
  shell: GuestShell,
  line: string,
  signal: AbortSignal,
): Promise<number | undefined> {
  const { agent } = side;
  const [keys, screen, control] = side.threads as [number, number, number];
  const open = (slot: number, path: string): Promise<unknown> => {
    return mustSucceed(`open ${path}`, agent.call(control, openCall(slot, path, O_RDWR | O_NOCTTY | O_NONBLOCK)));
  };
  const ioctl = (request: number, bytes: Buffer) =>
    agent.call(control, ioctlCall(master, request, inOut(bytes.length, bytes)));
  await open(master, '/dev/ptmx');
  await mustSucceed('unlock a terminal', ioctl(requests.TIOCSPTLCK, Buffer.alloc(4)));
  const { data } = await mustSucceed('name a terminal', ioctl(requests.TIOCGPTN, Buffer.alloc(4)));
  const device = `/dev/pts/${data.readUInt32LE()}`;
  // Keep the slave open, so that the master never reports a hang-up.
  await open(slave, device);
  if (shell.user) await mustSucceed('share a terminal', agent.call(control, chmodCall(device, 0o666)));
  const resize = (): void => void ioctl(requests.TIOCSWINSZ, windowSize());
  await ioctl(requests.TIOCSWINSZ, windowSize());

  const end = new AbortController();
  const ended = end.signal;
  let leave = (): void => {};
  const left = new Promise<undefined>((resolve) => {
    leave = () => resolve(undefined);
  });
  let typed: Promise<unknown> = Promise.resolve();
  const type = (bytes: Buffer): void => {
    if (bytes.includes(escapeKey)) leave();
    else typed = typed.then(() => copyIn({ agent, worker: keys, slot: master }, bytes, ended));
  };

  async function run(): Promise<number> {
    const shown = copyOut({ agent, worker: screen, slot: master }, process.stdout, ended);
    const variables = shellJoin([`TERM=${process.env.TERM ?? 'vt100'}`, 'PS1=kernrig:\\w\\$ ']);
    // The shell is a session leader, so the first terminal that it opens becomes its controlling terminal.
    const { status } = await side.run(`exec <>${device} >&0 2>&0; export ${variables}\n${line}`, shell);
    end.abort();
    await shown;
    return status;
  }

  if (signal.aborted) return undefined;
  signal.addEventListener('abort', leave);
  process.stdout.on('resize', resize);
  process.stdin.setRawMode(true).on('data', type).resume();
  try {
    return await Promise.race([run(), left]);
  } finally {
    end.abort();
    process.stdin.off('data', type).pause().setRawMode(false);
    process.stdout.off('resize', resize);
  }
}
