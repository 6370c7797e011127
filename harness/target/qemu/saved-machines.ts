import { randomUUID } from 'node:crypto';
import { closeSync, openSync, unlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { BuildContext } from '../../build/context.js';
import { capture } from '../../host/subprocess.js';
import type { Machine, SavedMachine } from '../target.js';
import type { Invocation } from './arguments.js';
import type { QemuProcess } from './process.js';
import { restore, type Snapshot, stopAndTakeState } from './snapshot.js';

/** A file without a name, so that nothing is left of it however kernrig ends. */
interface UnnamedFile extends Disposable {
  path: string;
}

function unnamedFile({ cache }: BuildContext): UnnamedFile {
  const name = join(cache.folder, 'notes', randomUUID());
  const fd = openSync(name, 'wx+', 0o600);
  unlinkSync(name);
  return { path: `/proc/${process.pid}/fd/${fd}`, [Symbol.dispose]: () => closeSync(fd) };
}

/** Most of a guest's memory file is holes, which cp keeps and Node would fill. */
async function copyOf(memory: string, context: BuildContext): Promise<UnnamedFile> {
  const copy = unnamedFile(context);
  try {
    await capture('cp', ['--', memory, copy.path], { signal: context.signal });
    return copy;
  } catch (error) {
    copy[Symbol.dispose]();
    throw error;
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
  await qemu.agent.pause();
  const state = await stopAndTakeState(qemu);
  const [memory, devices] = [await copyOf(live, context), unnamedFile(context)];
  const snapshot = {
    memory: memory.path,
    devices: devices.path,
    bootLog: qemu.bootLog,
    nextRecord: qemu.agent.log.next,
  };
  let starts: Promise<unknown> = Promise.resolve();
  const free = (): void => {
    savedMachines.delete(free);
    void starts.then(() => [memory, devices].map((file) => file[Symbol.dispose]()));
  };
  savedMachines.add(free);
  for (const stale of [...savedMachines].slice(0, -context.jobs - 1)) stale();
  writeFileSync(devices.path, state);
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
    void qemu.stopped.then(() => memory[Symbol.dispose]());
    qemu.can.save = () => save(qemu, memory.path, invocation, context);
    return qemu;
  } catch (error) {
    memory[Symbol.dispose]();
    throw error;
  }
}
