import { packageFile } from '../base/package-files.js';
import { folderWith } from './cli.js';
import { testGit } from './git.js';

/** Copies this checkout, with its uncommitted edits, into a new git repository where nothing is built or installed. */
export async function cloneOfCheckout(t) {
  const clone = folderWith(t);
  const git = testGit(clone);
  await git('init');
  await git('--work-tree', packageFile(), 'add', '--all');
  await git('rm', '--cached', '--force', '--ignore-unmatch', 'node_modules');
  await git('commit', '--message', 'The checkout');
  await git('reset', '--hard');
  return clone;
}
