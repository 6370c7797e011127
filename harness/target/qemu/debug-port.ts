import { once } from 'node:events';
import { join } from 'node:path';
import { socketFolder } from '../../host/scratch.js';
import type { DebugPort } from '../target.js';
import type { Qmp } from './qmp.js';

/** Opens QEMU's gdb stub on a socket in a private folder; a TCP port would be open to every user of the host. */
export async function openDebugPort(qmp: Qmp): Promise<DebugPort> {
  const folder = await socketFolder();
  const path = join(folder.path, 'socket');
  const data = { addr: { type: 'unix', data: { path } }, server: true, wait: false };
  await qmp.execute('chardev-add', { id: 'debugger', backend: { type: 'socket', data } });
  await qmp.execute('human-monitor-command', { 'command-line': 'gdbserver chardev:debugger' });

  let running = true;
  qmp.setMaxListeners(0);
  qmp.on('STOP', () => {
    running = false;
  });
  qmp.on('RESUME', () => {
    running = true;
  });
  const resumed = async (): Promise<void> => void (running || (await once(qmp, 'RESUME')));
  return {
    path,
    running: () => running,
    resumed,
    async pause(wanted): Promise<void> {
      // If the machine has just hit a breakpoint, gdb may resume it without a prompt, so the stop is repeated.
      do {
        await resumed();
        if (!wanted()) return;
        await qmp.execute('stop');
      } while ((await qmp.execute<{ status: string }>('query-status')).status === 'debug');
    },
    [Symbol.asyncDispose]: folder[Symbol.asyncDispose],
  };
}
