import {
  type BigIntStats,
  closeSync,
  constants,
  existsSync,
  lstatSync,
  openSync,
  readdirSync,
  readlinkSync,
  readSync,
  realpathSync,
} from 'node:fs';
import { basename, join } from 'node:path';

// A runner has a network, which a guest in QEMU lacks. So it does not get the user's keys and other private files.

/**
 * Why a file is shown. It is `named` by the suite or lies in a folder that is, it is `public` because every user of the
 * host can read it, or it is a `passage` to a named file and shows nothing else.
 */
type Reason = 'named' | 'public' | 'passage';

/** A file of the host that a runner may see. */
export interface SharedFile {
  /** Each character is one byte, because a name need not be UTF-8. */
  path: string;
  stats: BigIntStats;
  reason: Reason;
}

const kernelFolders = ['/dev', '/proc', '/sys'];

const bytesOf = (path: string): Buffer => Buffer.from(path, 'latin1');

const refusal = (code: string): Error => Object.assign(new Error(code), { code });

function isPublic(stats: BigIntStats): boolean {
  const needed = BigInt(constants.S_IROTH | (stats.isDirectory() ? constants.S_IXOTH : 0));
  return (stats.mode & needed) === needed;
}

/** The part of the host's files that a runner may read. No method follows a link, and none writes. */
export class SharedFiles {
  readonly root: SharedFile = { path: '/', stats: lstatSync('/', { bigint: true }), reason: 'public' };
  readonly #named: string[];

  /** `named` lists the files and folders that are shown even if they are private. */
  constructor(named: string[]) {
    const paths = named.filter(existsSync).flatMap((path) => [path, realpathSync(path)]);
    this.#named = paths.map((path) => Buffer.from(path).toString('latin1'));
  }

  /** Returns undefined for a file that is missing or withheld. */
  find(folder: SharedFile, name: string): SharedFile | undefined {
    if (!folder.stats.isDirectory()) throw refusal('ENOTDIR');
    if (/^\.{0,2}$|\//.test(name)) return undefined;
    const path = join(folder.path, name);
    const stats = lstatSync(bytesOf(path), { bigint: true, throwIfNoEntry: false });
    if (!stats || !(stats.isFile() || stats.isDirectory() || stats.isSymbolicLink())) return undefined;
    const reason = this.#reasonFor(folder, path, stats);
    return reason && { path, stats, reason };
  }

  list(folder: SharedFile): SharedFile[] {
    if (!folder.stats.isDirectory()) throw refusal('ENOTDIR');
    return readdirSync(bytesOf(folder.path), 'latin1').flatMap((name) => this.find(folder, name) ?? []);
  }

  readLink({ path }: SharedFile): Buffer {
    return readlinkSync(bytesOf(path), 'buffer');
  }

  read({ path, stats, reason }: SharedFile, offset: bigint, size: number): Buffer {
    if (!stats.isFile() || reason === 'passage') throw refusal('EINVAL');
    const fd = openSync(bytesOf(path), constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    try {
      const bytes = Buffer.allocUnsafe(size);
      return bytes.subarray(0, readSync(fd, bytes, 0, size, offset));
    } finally {
      closeSync(fd);
    }
  }

  #reasonFor(folder: SharedFile, path: string, stats: BigIntStats): Reason | undefined {
    // A workdir may be the home folder, where the keys are in hidden files. Those must be public even there.
    if (this.#named.includes(path) || (folder.reason === 'named' && !basename(path).startsWith('.'))) return 'named';
    if (folder.reason !== 'passage' && isPublic(stats) && !kernelFolders.includes(path)) return 'public';
    return this.#named.some((named) => named.startsWith(`${path}/`)) ? 'passage' : undefined;
  }
}
