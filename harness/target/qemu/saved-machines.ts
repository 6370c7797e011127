import { randomUUID } from 'node:crypto';
import { close, openSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { BuildContext } from '../../build/context.js';
import { capture } from '../../host/subprocess.js';
import type { Machine, SavedMachine } from '../target.js';
import type { Invocation } from './arguments.js';
import type { QemuProcess } from './process.js';
import { restore, type Snapshot, stopAndTakeState } from './snapshot.js';
import { settle } from './warm-up.js';

/** A file without a name, which goes when it is closed or kernrig ends. */
interface UnnamedFile extends AsyncDisposable {
  path: string;
}

/**
 * Most of a guest's memory file is holes, which cp keeps and Node would fill. cp must create the copy itself, because
 * ext4 writes a file that was truncated to the disk as soon as it is closed.
 */
async function copyOf(memory: string, { cache, signal }: BuildContext): Promise<UnnamedFile> {
  const name = join(await cache.scratchFolder(), randomUUID());
  try {
    await capture('cp', ['--', memory, name], { signal });
    const fd = openSync(name, 'r');
    return { path: `/proc/${process.pid}/fd/${fd}`, [Symbol.asyncDispose]: () => promisify(close)(fd) };
  } finally {
    rmSync(name, { force: true });
  }
}

/**
 * A function that frees each saved machine, least recently used first. Each is as large as a guest, so few are kept.
 */
const savedMachines = new Set<() => void>();

async function save(
  qemu: QemuProcess,
  live: string,
  invocation: Invocation,
  context: BuildContext,
): Promise<SavedMachine> {
  await settle();
  await qemu.agent.pause();
  const devices = await stopAndTakeState(qemu);
  const memory = await copyOf(live, context);
  const snapshot = {
    memory: memory.path,
    devices,
    bootLog: qemu.bootLog,
    nextRecord: qemu.agent.log.next,
  };
  let starts: Promise<unknown> = Promise.resolve();
  const free = (): void => {
    savedMachines.delete(free);
    void starts.then(() => memory[Symbol.asyncDispose]());
  };
  savedMachines.add(free);
  for (const stale of [...savedMachines].slice(0, -context.jobs - 1)) stale();
  const { lines, whyIncomplete: hole } = qemu.agent.log;
  const log = [...lines];
  const plugged = invocation.plan.devices.flatMap(({ plug }) => (plug && qemu.can.plug?.has(plug) ? plug : []));
  await qemu.qmp.execute('cont');
  await qemu.agent.hello();

  return {
    async start(): Promise<Machine | undefined> {
      if (!savedMachines.delete(free)) return undefined;
      savedMachines.add(free);
      const started = restore({ ...invocation, plugged }, snapshot, context.signal);
      starts = Promise.allSettled([starts, started]).then(() => {});
      const twin = await started;
      for (const line of log) twin.agent.log.lines.push(line);
      twin.agent.log.whyIncomplete = hole;
      void twin.agent.hello();
      return twin;
    },
  };
}

/** Restores a machine that can be saved again. It needs a memory file of its own, which costs a copy. */
export async function restoreToSave(
  invocation: Invocation,
  snapshot: Snapshot,
  context: BuildContext,
): Promise<QemuProcess> {
  const memory = await copyOf(snapshot.memory, context);
  try {
    const qemu = await restore(invocation, { ...snapshot, memory: memory.path }, context.signal, { shared: true });
    void qemu.stopped.then(() => memory[Symbol.asyncDispose]());
    qemu.can.save = () => save(qemu, memory.path, invocation, context);
    return qemu;
  } catch (error) {
    await memory[Symbol.asyncDispose]();
    throw error;
  }
}
