import { readFileSync } from 'node:fs';
import { packageFile } from '../../../base/package-files.js';
import { shellLine } from '../../../base/shell-line.js';

/** On a runner: what must outlast a killed keeper, and the private mount for all other files. Both are in memory. */
export const state = '/run/kernrig';
export const work = `${state}/work`;

/** The text of a script in `guest/runner/`. */
export function script(name: string): string {
  return readFileSync(packageFile('guest', 'runner', `${name}.sh`), 'utf8');
}

/** Shell text that sets these variables, and those that every script has, and goes on with some lines. */
export function withVariables(variables: Record<string, string | number | undefined>, ...lines: string[]): string {
  const settings = Object.entries({ state, work, top: '', ...variables }).map(
    ([name, value = '']) => `${name}=${shellLine([`${value}`])}`,
  );
  return [...settings, ...lines].join('\n');
}

/** The lines of a script's answer that start with a word, less that word. */
export function linesOf(answer: string, word: string): string[] {
  return answer
    .split('\n')
    .flatMap((line) => (`${line} `.startsWith(`${word} `) ? line.slice(word.length).trim() : []));
}

/** For a script's variables, which count whole seconds. */
export const inSeconds = (ms: number): number => Math.ceil(ms / 1000);
