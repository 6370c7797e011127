import { on, once } from 'node:events';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { EnvironmentError } from '../../base/errors.js';
import type { LogLine } from '../../base/log-line.js';
import { readJson, writeJson } from '../../build/cache/json-file.js';
import type { BuildContext } from '../../build/context.js';
import { socketFolder } from '../../host/scratch.js';
import { type Invocation, qemuArguments } from './arguments.js';
import { boot, startOrEnd } from './boot.js';
import { identifyKvm } from './installed-qemu.js';
import { incomingFd, QemuProcess } from './process.js';
import type { Qmp } from './qmp.js';
import { warmUp } from './warm-up.js';

/** A saved machine with an idle agent. */
export interface Snapshot {
  /** The file that holds its memory. */
  memory: string;
  /** The state of its CPUs and devices. */
  devices: Buffer;
  bootLog: readonly LogLine[];
  nextRecord?: number;
}

export interface CachedSnapshot extends Snapshot {
  /** Takes a new snapshot, which later runs get instead of this one. */
  replace(): Promise<CachedSnapshot>;
}

const limitMs = 60_000;

/** Saves or loads the device state. Memory is left out, because it stays in its own file. */
async function migrate(qmp: Qmp, command: 'migrate' | 'migrate-incoming', uri: string): Promise<void> {
  const events = on(qmp, 'MIGRATION');
  const capabilities = ['x-ignore-shared', 'events'].map((capability) => ({ capability, state: true }));
  await qmp.execute('migrate-set-capabilities', { capabilities });
  await qmp.execute(command, { uri });
  for await (const [{ status }] of events) {
    if (status === 'completed') return;
    if (status !== 'failed') continue;
    const { 'error-desc': why = 'no reason given' } = await qmp.execute<{ 'error-desc'?: string }>('query-migrate');
    throw new EnvironmentError(`QEMU could not move the machine's state: ${why}`);
  }
}

/** Stops the machine and reads its device state through a socket. With `exec:`, QEMU would not notice a full disk. */
export async function stopAndTakeState(qemu: QemuProcess): Promise<Buffer> {
  await qemu.during('save', limitMs, qemu.qmp.execute('stop'));
  await using folder = await socketFolder();
  const path = join(folder.path, 'socket');
  const server = createServer().listen(path).unref();
  try {
    await once(server, 'listening');
    const state = once(server, 'connection').then(([socket]) => buffer(socket));
    return (await qemu.during('save', limitMs, Promise.all([state, migrate(qemu.qmp, 'migrate', `unix:${path}`)])))[0];
  } finally {
    server.close();
  }
}

async function save(
  invocation: Invocation,
  folder: string,
  context: BuildContext,
): Promise<Omit<Snapshot, 'memory' | 'devices'> & { blocker?: string }> {
  using _task = context.progress.task(`booting ${invocation.plan.kernel.release} to take its snapshot`);
  const memoryFile = { path: join(folder, 'memory'), shared: true };
  await using qemu = await boot({ ...invocation, memoryFile }, context.signal);
  const asked = qemu.qmp.execute<{ 'blocked-reasons'?: string[] }>('query-migrate');
  const [blocker] = (await qemu.during('save', limitMs, asked))['blocked-reasons'] ?? [];
  if (blocker) {
    rmSync(memoryFile.path);
    return { bootLog: [], blocker };
  }
  await qemu.during('save', limitMs, warmUp(qemu.agent));
  writeFileSync(join(folder, 'devices'), await stopAndTakeState(qemu));
  return { bootLog: [...qemu.bootLog], nextRecord: qemu.agent.log.next };
}

/**
 * The snapshot for an invocation, taken only if the cache lacks it. It holds nothing of any suite, so all suites share
 * it. `host` identifies QEMU and the processor. If QEMU cannot save the machine, this returns QEMU's reason.
 */
export async function obtainSnapshot(
  whole: Invocation,
  host: string,
  context: BuildContext,
): Promise<CachedSnapshot | string> {
  const invocation = { ...whole, plan: { ...whole.plan, devices: whole.plan.devices.filter(({ plug }) => !plug) } };
  const { kernel, root } = invocation.plan;
  // The measured TSC rate differs a little each time, so the processor's name stands for it in the key.
  const byContent = qemuArguments({ ...invocation, tscKhz: 1 }).map((word) =>
    word === kernel.image ? kernel.id : word === root.file ? root.id : word,
  );
  const label = `the snapshot of ${kernel.release} (${kernel.profile ?? kernel.source})`;
  const inputs = [byContent, host, invocation.accel === 'kvm' && identifyKvm()];
  // Another run may be using a snapshot, so its replacement gets a new key, and the old one is left to be pruned.
  const latest = context.cache.note('snapshot-generation', inputs);

  async function obtain(generation: number): Promise<CachedSnapshot | string> {
    const recipe = { kind: 'snapshot', label, inputs: [...inputs, generation] };
    const { folder, facts } = await context.cache.artifact(recipe, (draft) => save(invocation, draft, context));
    async function replace(): Promise<CachedSnapshot> {
      const next = await obtain(generation + 1);
      writeJson(latest, generation + 1);
      if (typeof next === 'string') throw new EnvironmentError(`QEMU cannot save the machine (${next})`);
      return next;
    }
    if (facts.blocker) return facts.blocker;
    return { ...facts, memory: join(folder, 'memory'), devices: readFileSync(join(folder, 'devices')), replace };
  }

  return obtain(readJson<number>(latest) ?? 0);
}

/** Starts a machine from a snapshot. Unless its memory is `shared` with the file, any number can run at once. */
export async function restore(
  invocation: Invocation,
  snapshot: Snapshot,
  signal: AbortSignal,
  { shared = false } = {},
): Promise<QemuProcess> {
  const memoryFile = { path: snapshot.memory, shared };
  const qemu = new QemuProcess({ ...invocation, memoryFile, incoming: snapshot.devices }, signal, snapshot.nextRecord);
  qemu.bootLog = snapshot.bootLog;
  return await startOrEnd(qemu, async () => {
    await qemu.during(
      'restore',
      limitMs,
      migrate(qemu.qmp, 'migrate-incoming', `fd:${incomingFd}`).then(() => qemu.qmp.execute('cont')),
    );
  });
}
