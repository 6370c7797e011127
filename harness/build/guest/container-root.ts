import { chmodSync, lstatSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Duplex } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import type { Architecture } from '../../base/architecture.js';
import { UsageError } from '../../base/errors.js';
import { scratchFolder } from '../../host/scratch.js';
import { outputOf, spawnTethered, stdoutOf } from '../../host/subprocess.js';
import type { BuildContext } from '../context.js';
import { callEngine, type Engine, openEngine } from '../toolchain/containers/engine.js';
import { findImage, type Image } from '../toolchain/containers/image.js';

/** An EROFS image of a container's files. */
interface ContainerRoot {
  id: string;
  file: string;
  hasBash: boolean;
  /** The variables that the container's programs expect. */
  env: Record<string, string>;
}

// fakeroot lets any user keep the files' owners. The times are kept too, or Python would ignore its compiled files.
const convert = `tar --extract --same-owner --same-permissions --numeric-owner --file - --directory "$1" <&4
cat <&4 >/dev/null
mkfs.erofs -x-1 "$2" "$1"`;

/** Turns the files of a container, which is never started, into an EROFS image. It unpacks them in `root`. */
async function exportImage(
  engine: Engine,
  image: Image,
  root: string,
  file: string,
  signal: AbortSignal,
): Promise<void> {
  const container = await callEngine('create a container', () =>
    engine.client.container.create({
      Image: image.id,
      Entrypoint: ['/none'],
      Labels: { 'kernrig.tool': 'userland' },
      HostConfig: { ...engine.quota, NetworkMode: 'none' },
    }),
  );
  try {
    const archive = await callEngine('export a container', () => container.export());
    // fakeroot would leave its daemon running if it were killed. In a session of its own, it ends when its input does.
    const command = ['--wait', 'fakeroot', '--', 'sh', '-ec', convert, 'sh', root, file];
    const group = spawnTethered('setsid', command, {
      descriptors: ['pipe'],
      env: { FAKEROOTDONTTRYCHOWN: '1' },
      signal,
    });
    const sent = callEngine('export a container', () => pipeline(archive, group.sockets[0] as Duplex, { signal }));
    sent.catch(() => {});
    stdoutOf("unpacking the image's files", await outputOf('fakeroot', group, signal));
    await sent;
  } finally {
    await callEngine('remove a container', () => container.remove({ force: true, v: true }));
  }
}

/** An absolute link leads out of the root while that is a folder of the host, so /bin is not followed. */
function hasBash(root: string): boolean {
  const statOf = (path: string): ReturnType<typeof lstatSync> => lstatSync(join(root, path), { throwIfNoEntry: false });
  return statOf(statOf('bin')?.isSymbolicLink() ? 'usr/bin/bash' : 'bin/bash') !== undefined;
}

/** Makes a guest's root of an image that the container engine has. It is cached by the image's digest. */
export async function buildContainerRoot(
  name: string,
  arch: Architecture,
  context: BuildContext,
): Promise<ContainerRoot> {
  const { signal, cache, progress } = context;
  const engine = await openEngine('userland', context.jobs, signal);
  const image = await findImage(engine, name);
  if (image.architecture !== arch.debian)
    throw new UsageError(`the image ${name} is for ${image.architecture}, and the guest needs one for ${arch.debian}`);
  const label = `the userland of the image ${name}`;
  const { key, folder, facts } = await cache.artifact(
    { kind: 'userland', label, inputs: [image.id] },
    async (draft) => {
      using _task = progress.task(`making ${label}`);
      await using scratch = await scratchFolder(draft);
      const root = join(scratch.path, 'root');
      mkdirSync(root);
      chmodSync(root, 0o755);
      await exportImage(engine, image, root, join(draft, 'root.erofs'), signal);
      return { hasBash: hasBash(root) };
    },
  );
  return { id: key, file: join(folder, 'root.erofs'), env: image.env, ...facts };
}
