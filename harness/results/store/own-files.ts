import { createHash } from 'node:crypto';
import {
  appendFileSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmdirSync,
  rmSync,
  type Stats,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, extname, join } from 'node:path';
import { readIfThere } from '../../host/whole-file.js';

/** The manifest lists the files that kernrig wrote. Each line has a digest and a path; a path's last line wins. */
export const ownFilesManifest = '.kernrig-files';
const draftName = '.kernrig-draft';

const digestOf = (content: string | Buffer): string => createHash('sha256').update(content).digest('hex').slice(0, 24);
const keyOf = (path: string): string => JSON.stringify(path);
/** The newline comes first, so that a line cut short by a full disk does not corrupt the next line. */
const lineOf = (key: string, digest: string): string => `\n${digest} ${key}`;

/** `report.html`, then `report.2.html`, and so on. */
function numbered(path: string, number: number): string {
  const ending = extname(path);
  return number === 1 ? path : `${path.slice(0, path.length - ending.length)}.${number}${ending}`;
}

/**
 * Writes into a folder that may also hold the user's files. It removes or replaces a file only if kernrig wrote the
 * file and nobody has changed it since. Paths are relative to the folder, which the caller has locked.
 */
export class OwnFiles implements Disposable {
  readonly #digests = new Map<string, string>();
  readonly #written = new Set<string>();
  /** The last number given to each requested path. */
  readonly #numbers = new Map<string, number>();
  /** Whether the folder had a manifest when it was opened. */
  readonly listed: boolean;

  constructor(readonly root: string) {
    const list = readIfThere(join(root, ownFilesManifest)) ?? '';
    for (const [, digest = '', key = ''] of list.matchAll(/\n(\w{24}) ([^\n]+)/g)) this.#digests.set(key, digest);
    this.listed = this.#digests.size > 0;
  }

  /** Treats the file as kernrig's own, as long as it has this content. */
  adopt(path: string, content: Buffer): void {
    this.#digests.set(keyOf(path), digestOf(content));
  }

  /** Whether the path is taken by anything other than an unchanged file of kernrig's. */
  isForeign(path: string, expected = this.#digests.get(keyOf(path))): boolean {
    const stats = this.#stat(path);
    if (!stats) return false;
    return !stats.isFile() || expected === undefined || digestOf(readFileSync(join(this.root, path))) !== expected;
  }

  /** Writes a file and returns its path. A number is added to the name if the user or this run already uses it. */
  write(wanted: string, content: string | Buffer): string {
    const digest = digestOf(content);
    const first = join(this.#makeFolder(dirname(wanted)), basename(wanted));
    let number = this.#numbers.get(first) ?? 1;
    const isTaken = (path: string): boolean =>
      this.#written.has(path) || (this.isForeign(path) && this.isForeign(path, digest));
    while (isTaken(numbered(first, number))) number++;
    const path = numbered(first, number);
    // Starting from 1 for each of many tests with one name would take quadratic time.
    if (this.#written.has(first)) this.#numbers.set(first, number);

    // The manifest is written first, so that a kill leaves no file that the next run would take for the user's.
    appendFileSync(join(this.root, ownFilesManifest), lineOf(keyOf(path), digest));
    this.replace(path, content);
    this.#digests.set(keyOf(path), digest);
    this.#written.add(path);
    return path;
  }

  /** Replaces a file atomically, even if it is not kernrig's. */
  replace(path: string, content: string | Buffer): void {
    const draft = join(this.root, draftName);
    try {
      writeFileSync(draft, content);
      renameSync(draft, join(this.root, path));
    } catch (error) {
      rmSync(draft, { force: true });
      throw error;
    }
  }

  /** Removes a file or a folder's contents, but only the files that are kernrig's. */
  remove(path: string): void {
    const place = join(this.root, path);
    if (this.#stat(path)?.isDirectory()) {
      const names = readdirSync(place);
      for (const name of names) this.remove(join(path, name));
      if (names.length > 0 && readdirSync(place).length === 0) rmdirSync(place);
    } else if (!this.isForeign(path)) {
      rmSync(place, { force: true });
      this.#digests.delete(keyOf(path));
      this.#written.delete(path);
    }
  }

  /** Compacts the manifest to one line for each file. It is rewritten in place, as it carries the folder's lock. */
  [Symbol.dispose](): void {
    const list = [...this.#digests].map(([key, digest]) => lineOf(key, digest)).join('');
    try {
      writeFileSync(join(this.root, ownFilesManifest), list, { flag: 'r+' });
      truncateSync(join(this.root, ownFilesManifest), Buffer.byteLength(list));
    } catch {
      // The uncompacted manifest is still valid.
    }
  }

  #stat(path: string): Stats | undefined {
    return lstatSync(join(this.root, path), { throwIfNoEntry: false });
  }

  /** Creates a folder and returns its path. A number is added to the name if a file or a link is in the way. */
  #makeFolder(wanted: string): string {
    if (wanted === '.') return '.';
    const first = join(this.#makeFolder(dirname(wanted)), basename(wanted));
    for (let number = 1; ; number++) {
      const path = numbered(first, number);
      const stats = this.#stat(path);
      if (!stats) mkdirSync(join(this.root, path));
      if (!stats || stats.isDirectory()) return path;
    }
  }
}
