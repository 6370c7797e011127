import { existsSync, type FSWatcher, readdirSync, realpathSync, statSync, watch } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { EnvironmentError, errorCode } from '../../base/errors.js';

/** Hidden files, and the temporary and output files of editors and Kbuild. */
const ignored =
  /^(\..*|#.*#|4913|node_modules|modules\.order|Module\.symvers|sed\w{6})$|(~|\.(sw.|tmp|bak|o|ko|mod|mod\.c)|___jb_\w+___)$/;

/** A file or a whole tree. With `only`, just the files directly in the folder whose names match. */
export interface Watched {
  path: string;
  only?: RegExp;
}

/**
 * Reports changes to files and folders. It sets inotify watches only on folders, because editors replace a file
 * rather than write to it, and a kernel tree has more files than the limit on watches.
 */
export class FileWatcher implements Disposable {
  readonly #folders = new Map<string, { watcher: FSWatcher; filters: ((name: string) => boolean)[] }>();
  readonly #trees = new Set<string>();

  /** `outputs` are the folders that the run itself writes to, which are ignored. */
  constructor(
    private readonly outputs: string[],
    private readonly onChange: (path: string) => void,
  ) {}

  add(watched: Watched): void {
    try {
      this.#add(watched);
    } catch (error) {
      if (errorCode(error) === 'ENOSPC')
        throw new EnvironmentError('there are too many folders to watch; raise the sysctl fs.inotify.max_user_watches');
      // If a path was removed during the scan, the watch on its parent reports that.
      if (errorCode(error) !== 'ENOENT') throw error;
    }
  }

  [Symbol.dispose](): void {
    for (const { watcher } of this.#folders.values()) watcher.close();
  }

  #add({ path, only }: Watched): void {
    const isFolder = statSync(path, { throwIfNoEntry: false })?.isDirectory();
    if (isFolder && only) this.#watch(realpathSync(path), (name) => only.test(name) && !ignored.test(name));
    else if (isFolder) this.#addTree(realpathSync(path));
    for (const each of existsSync(path) ? new Set([path, realpathSync(path)]) : [path]) this.#addName(each);
  }

  #addName(path: string): void {
    if (existsSync(dirname(path))) this.#watch(realpathSync(dirname(path)), (name) => name === basename(path));
    else this.#addName(dirname(path));
  }

  #addTree(folder: string): void {
    if (this.#trees.has(folder) || this.outputs.includes(folder)) return;
    const entries = readdirSync(folder, { withFileTypes: true });
    if (['results.json', 'junit.xml'].every((name) => entries.some((entry) => entry.name === name))) return;
    this.#trees.add(folder);
    this.#watch(folder, (name) => !ignored.test(name));
    for (const entry of entries.filter(({ name }) => !ignored.test(name))) {
      const path = join(folder, entry.name);
      if (entry.isDirectory()) this.#addTree(path);
      else if (entry.isSymbolicLink() && existsSync(path)) this.add({ path });
    }
  }

  #watch(folder: string, filter: (name: string) => boolean): void {
    const known = this.#folders.get(folder);
    if (known) {
      known.filters.push(filter);
      return;
    }
    const filters = [filter];
    const watcher = watch(folder, (_, name) => {
      const path = join(folder, name ?? '');
      const isOutput = this.outputs.some((output) => `${output}/`.startsWith(`${path}/`));
      if (name && !isOutput && filters.some((fits) => fits(name))) this.onChange(path);
    });
    this.#folders.set(folder, { watcher: watcher.on('error', () => this.onChange(folder)), filters });
  }
}
