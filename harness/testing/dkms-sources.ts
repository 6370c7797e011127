import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import type { BuildContext } from '../build/context.js';
import { newest, openApt } from '../build/sources/apt.js';

/**
 * Unpacks the newest version of some `-dkms` packages, which on Debian is that of sid. It needs no root. For each name,
 * such as `acpi-call`, it returns the folder with the module's source, which is inside a new one from `emptyFolder`.
 */
export async function fetchDkms(
  names: string[],
  emptyFolder: (name: string) => string,
  context: BuildContext,
): Promise<Record<string, string>> {
  using apt = await openApt(context);
  const offered = await apt.show(...names.map((name) => `${name}-dkms`));
  const folders: Record<string, string> = {};
  for (const name of names) {
    const wanted = newest(offered.filter((it) => it.name === `${name}-dkms`));
    if (!wanted) throw new Error(`apt offers no ${name}-dkms\n${apt.complaints}`);
    const cwd = emptyFolder(name);
    await apt.download([wanted], cwd);
    await execa('dpkg-deb', ['--extract', ...readdirSync(cwd), '.'], { cwd });
    folders[name] = join(cwd, 'usr/src', readdirSync(join(cwd, 'usr/src'))[0] ?? '');
  }
  return folders;
}
