import { readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { digest } from '../../base/digest.js';
import { type Artifact, Cache, type Recipe } from './cache.js';
import { manifestName } from './manifest.js';

/** Thrown in place of the first build, to stop the caller there. */
export class BuildSkipped extends Error {}

/** Lists the manifests of an artifact and of those that are kept inside it. */
export function artifactsInside(folder: string): string[] {
  const paths = readdirSync(folder, { recursive: true, encoding: 'utf8' });
  return paths.filter((path) => basename(path) === manifestName).sort();
}

/** A dry-run cache: it builds nothing, and records the keys of the kernels that a real run would use. */
export class KernelKeys extends Cache {
  readonly #kernels = new Set<string>();

  override artifact<T>(recipe: Recipe): Promise<Artifact<T>> {
    if (recipe.kind === 'kernel') this.#kernels.add(this.nameOf(recipe));
    return Promise.reject(new BuildSkipped());
  }

  /** The kernels' folders, which are all that CI needs to save, and one key for the set. */
  get kernels(): { key: string; folders: string[] } {
    const names = [...this.#kernels].sort();
    return { key: `kernrig-${digest(names)}`, folders: names.map((name) => join(this.folder, 'artifacts', name)) };
  }
}
