import { execa } from 'execa';
import { debianTarball } from '../build/sources/debian.js';
import { openWorkspace } from '../workflows/setup/workspace.js';
import { folderWith } from './cli.js';

/** The tarball of a series of Debian's kernel source, such as 6.12, which stays in the cache during the test `t`. */
export function sourceTarball(t, series) {
  const context = openWorkspace({}, new AbortController().signal);
  t.teardown(() => context[Symbol.asyncDispose]());
  return debianTarball(context, series);
}

/** Unpacks only some files of that source into a temporary folder. */
export async function sourceFiles(t, series, paths) {
  const cwd = folderWith(t);
  const options = ['--use-compress-program', 'xz -T0', '--strip-components=1', '--occurrence'];
  const members = paths.map((path) => `linux-source-${series}/${path}`);
  await execa('tar', ['--extract', ...options, '--file', await sourceTarball(t, series), ...members], { cwd });
  return cwd;
}
