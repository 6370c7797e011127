import { join } from 'node:path';
import { digest } from '../../base/digest.js';
import { type Artifact, Cache, type Recipe } from './cache.js';

/** Ends a piece of work at the point where it would first have built something. */
export class Surveyed extends Error {}

/** A cache that notes each kernel that it is asked for, and builds nothing. So its names are those that a run would use. */
export class KernelKeys extends Cache {
  readonly #kernels = new Set<string>();

  override artifact<T>(recipe: Recipe): Promise<Artifact<T>> {
    if (recipe.kind === 'kernel') this.#kernels.add(this.nameOf(recipe));
    return Promise.reject(new Surveyed());
  }

  /** The folders of the kernels, which are all that another machine needs of a cache, and a name for that set. */
  get kernels(): { key: string; folders: string[] } {
    const names = [...this.#kernels].sort();
    return { key: `kernrig-${digest(names)}`, folders: names.map((name) => join(this.folder, 'artifacts', name)) };
  }
}
