import { openWorkspace } from '../workflows/setup/workspace.js';
import { folderWith } from './cli.js';
import { fetchDkms } from './dkms-sources.js';

/** The source folder of each of some `-dkms` packages, by its name without that suffix. They last until the test ends. */
export async function dkmsFolders(t, names) {
  await using context = openWorkspace({}, new AbortController().signal);
  return await fetchDkms(names, () => folderWith(t), context);
}
