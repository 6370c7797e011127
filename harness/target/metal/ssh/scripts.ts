import { readFileSync } from 'node:fs';
import { packageFile } from '../../../base/package-files.js';
import { shellJoin } from '../../../base/shell-line.js';

/** Folders in a runner's memory. `state` outlasts a killed lease daemon, and `work` is the daemon's private mount. */
const state = '/run/kernrig';
export const work = `${state}/work`;

export function script(name: string): string {
  return readFileSync(packageFile('guest', 'runner', `${name}.sh`), 'utf8');
}

/** Builds a script that sets these variables and the common ones, and then runs `lines`. */
export function withVariables(variables: Record<string, string | number | undefined>, ...lines: string[]): string {
  const settings = Object.entries({ state, work, top: '', ...variables }).map(
    ([name, value = '']) => `${name}=${shellJoin([`${value}`])}`,
  );
  return [...settings, ...lines].join('\n');
}

export function linesOf(answer: string, word: string): string[] {
  return answer
    .split('\n')
    .flatMap((line) => (`${line} `.startsWith(`${word} `) ? line.slice(word.length).trim() : []));
}

/** The scripts count in whole seconds. */
export const inSeconds = (ms: number): number => Math.ceil(ms / 1000);
