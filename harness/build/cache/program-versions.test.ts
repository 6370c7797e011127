import { copyFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { streamProgress } from '../../host/progress.js';
import { Cache } from './cache.js';
import { rememberVersions } from './program-versions.js';

/** Two folders in PATH that have a program of one name, and a function that tells how often the first was asked. */
function twoPrograms(t) {
  const top = t.testdir();
  const [first, second] = ['first', 'second'].map((folder) => {
    mkdirSync(join(top, folder));
    copyFileSync('/bin/true', join(top, folder, 'tool'));
    return join(top, folder, 'tool');
  });
  const { PATH } = process.env;
  process.env.PATH = `${top}/first:${top}/second`;
  t.teardown(() => {
    process.env.PATH = PATH;
  });
  const cache = new Cache(join(top, 'cache'), streamProgress(process.stderr), new AbortController().signal);
  let asked = 0;
  return { first, second, ask: () => rememberVersions([first], async () => ++asked, cache) };
}

t.test('a program is asked again once it, or one behind it in PATH, is replaced', async (t) => {
  const { first, second, ask } = twoPrograms(t);
  t.strictSame([await ask(), await ask()], [1, 1]);
  copyFileSync('/bin/ls', first);
  t.strictSame([await ask(), await ask()], [2, 2]);
  copyFileSync('/bin/ls', second);
  t.strictSame([await ask(), await ask()], [3, 3]);
});

t.test('a script is asked every time', async (t) => {
  const { first, ask } = twoPrograms(t);
  writeFileSync(first, '#!/bin/sh\nexec "$REAL" "$@"\n');
  t.strictSame([await ask(), await ask()], [1, 2]);
});
