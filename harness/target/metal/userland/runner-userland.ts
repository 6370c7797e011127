import { once } from 'node:events';
import { pipeline } from 'node:stream/promises';
import { EnvironmentError } from '../../../base/errors.js';
import { packageFile } from '../../../base/package-files.js';
import { shellJoin } from '../../../base/shell-line.js';
import type { BuildContext } from '../../../build/context.js';
import { buildProgram } from '../../../build/guest/programs.js';
import { within } from '../../../host/deadline.js';
import { hostSlowdown } from '../../../host/load.js';
import type { UserlandFiles } from '../../devices/device.js';
import { erofsDriver, overlayDriver, type UserlandCarrier } from '../../devices/userland.js';
import type { MachinePlan } from '../../target.js';
import type { Lease } from '../ssh/lease.js';
import type { RemoteScript } from '../ssh/link.js';
import { FuseServer } from './fuse.js';
import { SharedFiles } from './shared-files.js';

const hostDrivers = [overlayDriver, { option: 'FUSE_FS', module: 'fuse' }];
const imageDrivers = [overlayDriver, { option: 'BLK_DEV_LOOP', module: 'loop' }, erofsDriver];

/** A runner reads the host's files through FUSE, and an image from its own memory through a loop device. */
export const runnerUserlands: UserlandCarrier = {
  needs: { full: true, inferred: [...hostDrivers, ...imageDrivers].map(({ option }) => option) },
  device: (files) => ({
    id: files === 'host' ? 'host-files' : files.id,
    name: 'userland',
    needs: runnerUserlands.needs,
    drivers: files === 'host' ? hostDrivers : imageDrivers,
    userland: files,
    savable: false,
    qemuArguments: () => [],
  }),
};

/** What a runner needs to mount a userland. `source` is the image or, for the host's files, the FUSE relay. */
export interface UserlandSource {
  files: UserlandFiles;
  source: { id: string; file: string };
}

export async function userlandSourceOf(
  { devices, kernel }: MachinePlan,
  context: BuildContext,
): Promise<UserlandSource | undefined> {
  const files = devices.find(({ userland }) => userland)?.userland;
  if (files !== 'host') return files && { files, source: files };
  const relay = { name: 'fuse-relay', sources: ['fuse-relay.c'], cflags: [], folder: packageFile('guest/runner') };
  return { files, source: await buildProgram(relay, kernel.toolchain, context) };
}

/** Where guest/runner/enter.sh puts the source in a test's root. */
const sourceInRoot = '/userland/source';

/** Runs a command in the test's root, on the agent's CPUs so that it stays off the CPU of a timed test. */
const inTestRoot = (...command: string[]): string =>
  `pid=$(cat $work/agent); exec taskset "$(taskset -p $pid | sed 's/.* //')" nsenter -t $pid -m ${shellJoin(command)}`;

/** How long the relay gets to exit. Until it has, the userland is mounted and its drivers cannot be unloaded. */
const exitMs = 5000;

/** The read-only files of one test's userland. */
export class UserlandMount implements AsyncDisposable {
  #relay?: RemoteScript;

  /** `hostPaths` lists the host's files that the test may read even if they are private. */
  constructor(
    private readonly lease: Lease,
    private readonly files: UserlandFiles,
    private readonly hostPaths: string[],
    private readonly signal: AbortSignal,
  ) {}

  /** Mounts the files on a folder of the root that the agent has started in. */
  async mount(folder: string): Promise<void> {
    const { lease, signal } = this;
    if (this.files !== 'host') {
      const line = inTestRoot('/bin/mount', '-t', 'erofs', '-o', 'loop,ro', sourceInRoot, folder);
      await lease.run('mount the userland', line, signal);
      return;
    }
    const server = new FuseServer(new SharedFiles(this.hostPaths));
    const relay = await lease.open(inTestRoot(sourceInRoot, folder), signal);
    this.#relay = relay;
    // The relay sends the kernel's first request once it has mounted.
    await once(relay.output, 'readable');
    if (relay.output.readableLength === 0)
      throw new EnvironmentError(
        `cannot mount the userland on the runner ${lease.link.spec.name}: ${await relay.ended}`,
      );
    // If the link is lost, the machine reports that.
    pipeline(server.serve(relay.output), relay.input).catch(() => {});
  }

  async [Symbol.asyncDispose](): Promise<void> {
    using relay = this.#relay;
    relay?.input.end();
    if (relay) await within(exitMs * hostSlowdown(), relay.ended);
  }
}
