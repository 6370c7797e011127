import { on, once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import type { BuildContext } from '../../build/context.js';
import { EnvironmentError } from '../../errors.js';
import type { LogLine } from '../../findings/finding.js';
import { type Invocation, qemuArguments } from './arguments.js';
import { boot, startOrEnd } from './boot.js';
import { QemuProcess } from './process.js';
import type { Qmp } from './qmp.js';

/** A booted machine with an idle agent and nothing of any suite, so that it serves them all. */
export interface Snapshot {
  folder: string;
  bootLog: LogLine[];
  nextRecord?: number;
}

const limitMs = 60_000;

/** Moves the devices' state. Memory is left out: it stays in its own file. */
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

/** Takes the devices' state through a socket: QEMU would not notice a command of its own failing on a full disk. */
async function takeState(qmp: Qmp, folder: string): Promise<Buffer> {
  // A socket's path may have 107 bytes, so the folder is named through a descriptor.
  await using handle = await open(folder);
  const path = `/proc/${process.pid}/fd/${handle.fd}/socket`;
  const server = createServer().listen(path).unref();
  try {
    await once(server, 'listening');
    const state = once(server, 'connection').then(([socket]) => buffer(socket));
    return (await Promise.all([state, migrate(qmp, 'migrate', `unix:${path}`)]))[0];
  } finally {
    server.close();
  }
}

async function save(invocation: Invocation, folder: string, context: BuildContext): Promise<Omit<Snapshot, 'folder'>> {
  using _task = context.progress.task(`booting ${invocation.plan.kernel.release} to take its snapshot`);
  const memoryFile = { path: join(folder, 'memory'), use: 'save' } as const;
  await using qemu = await boot({ ...invocation, memoryFile }, context.signal);
  await qemu.during('save', limitMs, qemu.qmp.execute('stop'));
  writeFileSync(join(folder, 'devices'), await qemu.during('save', limitMs, takeState(qemu.qmp, folder)));
  return { bootLog: [...qemu.bootLog], nextRecord: qemu.agent.log.next };
}

/** The snapshot for an invocation, taken only if the cache lacks it. `host` names QEMU and the processor. */
export async function obtainSnapshot(invocation: Invocation, host: string, context: BuildContext): Promise<Snapshot> {
  const { kernel, initramfs } = invocation.plan;
  // The measured rate differs a little each time; the processor's name stands for it.
  const byContent = qemuArguments({ ...invocation, tscKhz: 1 }).map((word) =>
    word === kernel.image ? kernel.id : word === initramfs.file ? initramfs.id : word,
  );
  const recipe = {
    kind: 'snapshot',
    label: `the snapshot of ${kernel.release} (${kernel.profile ?? kernel.source})`,
    inputs: [byContent, host],
  };
  const { folder, facts } = await context.cache.artifact(recipe, (draft) => save(invocation, draft, context));
  return { ...facts, folder };
}

/** Starts a machine from a snapshot. Its memory is copy on write, so any number can run at once. */
export async function restore(invocation: Invocation, snapshot: Snapshot, signal: AbortSignal): Promise<QemuProcess> {
  await using devices = await open(join(snapshot.folder, 'devices'));
  const memoryFile = { path: join(snapshot.folder, 'memory'), use: 'restore' } as const;
  const qemu = new QemuProcess({ ...invocation, memoryFile }, signal, snapshot.nextRecord, [devices.fd]);
  qemu.bootLog = snapshot.bootLog;
  return await startOrEnd(qemu, async () => {
    await qemu.during(
      'restore',
      limitMs,
      migrate(qemu.qmp, 'migrate-incoming', 'fd:7').then(() => qemu.qmp.execute('cont')),
    );
  });
}
