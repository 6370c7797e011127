import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { CodeError } from '../../base/errors.js';

// Kbuild links no module of a folder if one of them fails. The others can still be built by name.

export const makeLog = (copy: string): string => join(copy, '.kernrig-make.log');

/** The paths of the `.ko` files that a build was to make, relative to the copy. Kbuild writes a `.mod` file for each. */
export function plannedModules(copy: string): string[] {
  const paths = readdirSync(copy, { recursive: true, encoding: 'utf8' });
  return paths.flatMap((path) => (path.endsWith('.mod') ? path.replace(/mod$/, 'ko') : [])).sort();
}

/** Whether an error of make or modpost names a module or one of its objects. */
function isBlamed(module: string, copy: string, log: string): boolean {
  const errors = log.match(/^ERROR: .*|^make.*: \*\*\* .*/gm)?.join('\n') ?? '';
  const stem = module.replace(/\.ko$/, '');
  const objects = readFileSync(join(copy, `${stem}.mod`), 'utf8').match(/\S+/g) ?? [];
  const own = [module, `${stem}.o`, ...objects].map((path) => resolve(copy, path));
  const named = errors.match(/[^\s'"[\]]+\.k?o\b|(?<=\bmodule )\S+(?= uses)/g) ?? [];
  return named.some((it) => own.includes(resolve(copy, it)) || [basename(module), basename(stem)].includes(it));
}

/**
 * After a failed build, builds the modules that no error names, and returns their paths. A module that needs a failed
 * one fails in the next round. The log is left with the output of all rounds.
 */
export async function buildTheRest(copy: string, kbuild: (targets: string[]) => Promise<unknown>): Promise<string[]> {
  const logs = [readFileSync(makeLog(copy), 'utf8')];
  try {
    for (let modules = plannedModules(copy); ; ) {
      const rest = modules.filter((module) => !isBlamed(module, copy, logs.at(-1) ?? ''));
      if (rest.length === 0 || rest.length === modules.length) return [];
      try {
        await kbuild(rest);
        return rest;
      } catch (error) {
        if (!(error instanceof CodeError)) throw error;
        logs.push(readFileSync(makeLog(copy), 'utf8'));
        modules = rest;
      }
    }
  } finally {
    // An interrupted build may have left a symlink here.
    rmSync(makeLog(copy), { force: true });
    writeFileSync(makeLog(copy), logs.join('\n'), { flag: 'wx' });
  }
}
