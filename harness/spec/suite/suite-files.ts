import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { displayPath } from '../../base/display-path.js';
import { UsageError } from '../../base/errors.js';
import { readText } from '../../base/text-file.js';
import { projectFileName } from '../project/project.js';
import { Problems } from '../yaml/problems.js';
import { parseSuite, type Suite, type Vocabulary } from './suite.js';

const holdsNoSuites = /^(\..*|node_modules|kernel-configs)$/;

function suitesIn(folder: string, ancestors: string[]): string[] {
  const real = realpathSync(folder);
  if (ancestors.includes(real)) return [];
  return readdirSync(folder)
    .filter((name) => !holdsNoSuites.test(name) && name !== projectFileName)
    .sort()
    .flatMap((name) => {
      const path = join(folder, name);
      if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) return suitesIn(path, [...ancestors, real]);
      return /\.ya?ml$/i.test(name) ? [path] : [];
    });
}

/** Expands paths to suite files. A folder stands for the YAML files below it, sorted by name. */
export function findSuiteFiles(paths: readonly string[]): string[] {
  const files = paths.flatMap((given) => {
    const path = resolve(given);
    if (!existsSync(path)) throw new UsageError(`${displayPath(path)}: no such file or folder`);
    if (!statSync(path).isDirectory()) return basename(path) === projectFileName ? [] : [path];
    const found = suitesIn(path, []);
    if (found.length === 0) throw new UsageError(`${displayPath(path)}: holds no .yaml file`);
    return found;
  });
  return [...new Set(files)];
}

/** Reads suites, and reports the mistakes of all of them at once. */
export function readSuites<Action>(files: readonly string[], vocabulary: Vocabulary<Action>): Suite<Action>[] {
  const refusals: string[] = [];
  const suites = files.flatMap((file) => {
    try {
      const problems = new Problems();
      const suite = parseSuite(readText(file), file, vocabulary, problems);
      problems.check();
      return suite ?? [];
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      refusals.push(error.message);
      return [];
    }
  });
  if (refusals.length > 0) throw new UsageError(refusals.join('\n'));
  return suites;
}
