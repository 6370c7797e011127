import { constants } from 'node:fs';
import type { Agent } from '../../agent/agent.js';
import type { Request } from '../../agent/connection.js';
import { initramfsMount } from '../../agent/guest-shell.js';
import { workers } from '../../agent/protocol.js';
import { mustSucceed } from '../../agent/side-process.js';
import { chdirCall, chrootCall, mountCall, mountFlags } from '../../agent/syscall.js';
import { EnvironmentError } from '../../base/errors.js';
import { userlandTag } from '../../target/devices/userland.js';
import type { Machine } from '../../target/target.js';
import { list } from '../detectors/listings.js';
import { showsHostPath, type Userland } from '../plan/userland.js';

// The agent makes these calls itself, because a dozen commands would take seconds under emulation.

const [lower, layer, merged, root] = ['/userland/lower', '/userland/layer', '/userland/merged', '/userland/root'];

/** The userland's disk must be the last, or it would have taken the name of one of the suite's disks. */
async function findDisk(agent: Agent): Promise<string> {
  const disks = [...(await list(agent, ['/sys/block'])).keys()].flatMap((path) => /\/(vd[a-z])$/.exec(path)?.[1] ?? []);
  const last = disks.sort().at(-1);
  if ((await agent.readText(`/sys/block/${last}/serial`)) === userlandTag) return `/dev/${last}`;
  throw new EnvironmentError(
    "the userland's disk is not the guest's last virtio disk; use a kernel with CONFIG_VIRTIO_PCI",
  );
}

/** A request, and the words that complete "cannot ..." if it fails. */
type Call = [what: string, request: Request];

const { readOnly, bind, move } = mountFlags;

const folder = (path: string): Call => [
  `make ${path}`,
  { op: 'put', ints: [constants.O_CREAT, constants.S_IFDIR | 0o755], data: [path] },
];

const mount = (source: string, target: string, type: string, flags: number, options?: string): Call[] => [
  folder(target),
  [`mount ${source} for the userland`, mountCall(source, target, type, flags, options)],
];

/** A worker serves its requests in order, and a machine on which one fails is discarded. */
const perform = (agent: Agent, calls: Call[]): Promise<unknown> =>
  Promise.all(calls.map(([what, request]) => mustSucceed(what, agent.call(workers.admin, request))));

/** Mounts the userland's own files, read-only. */
async function mountLower({ agent, can }: Machine, { kind }: Userland): Promise<void> {
  if (can.mountUserland) {
    await perform(agent, [folder(lower)]);
    await can.mountUserland(lower);
  } else if (kind === 'host') {
    await perform(
      agent,
      mount(userlandTag, lower, '9p', readOnly, 'trans=virtio,version=9p2000.L,cache=loose,msize=512000'),
    );
  } else await perform(agent, mount(await findDisk(agent), lower, 'erofs', readOnly));
}

/** Mounts a userland under a throwaway layer, and makes it the root of the agent and of the test's process. */
export async function switchRoot(machine: Machine, userland: Userland, workdir?: string): Promise<void> {
  const { agent } = machine;
  await mountLower(machine, userland);
  const hidden = workdir !== undefined && userland.kind === 'host' && !showsHostPath(userland, workdir);
  await perform(agent, [
    ...mount('tmpfs', layer, 'tmpfs', 0),
    folder(`${layer}/upper`),
    folder(`${layer}/work`),
    ...mount(
      'overlay',
      merged,
      'overlay',
      0,
      `lowerdir=${lower},upperdir=${layer}/upper,workdir=${layer}/work,redirect_dir=on`,
    ),
    ...mount(merged, root, '', bind),
    ...mount('/', root + initramfsMount, '', bind),
    ...Object.entries(userland.emptied).flatMap(([path, mode]) =>
      mount('tmpfs', root + path, 'tmpfs', 0, `mode=${mode}`),
    ),
    ...['/dev', '/proc', '/sys'].flatMap((path) => mount(path, root + path, '', move)),
    ...(hidden ? mount(merged + workdir, root + workdir, '', bind) : []),
  ]);

  // This is what switch_root(8) does. After a plain chroot(), the kernel would refuse to make user namespaces.
  const everywhere = (request: Request): Promise<unknown> =>
    Promise.all(
      [workers.admin, workers.test].map((worker) => mustSucceed('enter the userland', agent.call(worker, request))),
    );
  await everywhere(chdirCall(root));
  await mustSucceed('enter the userland', agent.call(workers.admin, mountCall('.', '/', '', move)));
  await everywhere(chrootCall('.'));
}
