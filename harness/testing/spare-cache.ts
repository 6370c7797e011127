import { cpSync, mkdirSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { packageFile } from '../base/package-files.js';
import { kernrig } from './cli.js';

/** Creates a cache under `parent` with only a copy of this project's kernel, for tests that damage a cache. */
export async function cacheWithKernel(parent) {
  const { stdout: image } = await kernrig(['build'], { cwd: packageFile(), reject: true });
  const [artifact, spare] = [dirname(image), join(parent, 'cache')];
  mkdirSync(join(spare, 'artifacts'), { recursive: true });
  cpSync(artifact, join(spare, 'artifacts', basename(artifact)), {
    recursive: true,
    // Other tests may be adding artifacts inside this one.
    filter: (path) => !/^[a-z]+-[0-9a-f]{24}/.test(relative(artifact, path)),
  });
  cpSync(join(artifact, '../../notes'), join(spare, 'notes'), {
    recursive: true,
    filter: (path) => /notes(\/debian-\w+\.json)?$/.test(path),
  });
  return spare;
}
