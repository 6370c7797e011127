import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { newest, openApt } from '../build/sources/apt.js';
import { openWorkspace } from '../workflows/setup/workspace.js';
import { folderWith } from './cli.js';

/**
 * Unpacks the newest version of some `-dkms` packages, which on Debian is that of sid. It needs no root. For each name,
 * such as `acpi-call`, it returns the folder with the module's source, which is removed when the test ends.
 */
export async function dkmsFolders(t, names) {
  await using context = openWorkspace({}, new AbortController().signal);
  using apt = await openApt(context);
  const offered = await apt.show(...names.map((name) => `${name}-dkms`));
  const folders = {};
  for (const name of names) {
    const wanted = newest(offered.filter((it) => it.name === `${name}-dkms`));
    if (!wanted) throw new Error(`apt offers no ${name}-dkms\n${apt.complaints}`);
    const cwd = folderWith(t);
    await apt.download([wanted], cwd);
    await execa('dpkg-deb', ['--extract', ...readdirSync(cwd), '.'], { cwd });
    folders[name] = join(cwd, 'usr/src', readdirSync(join(cwd, 'usr/src'))[0]);
  }
  return folders;
}
