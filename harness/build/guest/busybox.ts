import { copyFileSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Architecture, isNative } from '../../base/architecture.js';
import { EnvironmentError, UsageError } from '../../base/errors.js';
import { findBusybox } from '../../host/checks.js';
import { isStaticFor } from '../../host/elf.js';
import { scratchFolder } from '../../host/scratch.js';
import { capture } from '../../host/subprocess.js';
import { packageManager } from '../../host/tools.js';
import type { BuildContext } from '../context.js';
import { newest, openApt } from '../sources/apt.js';

async function fetchBusybox(arch: Architecture, draft: string, context: BuildContext): Promise<object> {
  const lacking = (why: string): EnvironmentError =>
    new EnvironmentError(
      `there is no static busybox for ${arch.name}; put one on PATH as busybox-${arch.name}\n${why}`.trim(),
    );
  if (packageManager() !== 'apt') throw lacking('kernrig fetches one only with apt');
  using apt = await openApt(context, 'own', arch);
  const wanted = newest(await apt.show('busybox-static'));
  if (!wanted) throw lacking(`apt offers no busybox-static:${arch.debian}\n${apt.complaints}`);
  await using scratch = await scratchFolder(draft);
  await apt.download([wanted], scratch.path);
  await capture('dpkg-deb', ['--extract', ...readdirSync(scratch.path), '.'], {
    cwd: scratch.path,
    signal: context.signal,
  });
  const file = ['usr/bin/busybox', 'bin/busybox']
    .map((path) => join(scratch.path, path))
    .find((it) => isStaticFor(arch, it));
  if (!file) throw lacking(`busybox-static ${wanted.version} holds none`);
  copyFileSync(file, join(draft, 'busybox'));
  return {};
}

/** Finds a static busybox on the host, or downloads one with apt, which needs no root. */
export async function obtainBusybox(arch: Architecture, context: BuildContext): Promise<string> {
  const installed = findBusybox(arch);
  if (installed) return installed;
  const recipe = { kind: 'busybox', label: `busybox for ${arch.name}`, inputs: [arch.name] };
  return join((await context.cache.artifact(recipe, (draft) => fetchBusybox(arch, draft, context))).folder, 'busybox');
}

/** Lists the applets of a foreign busybox by finding the sorted table of their names in the binary. */
export function appletsIn(busybox: string): string[] {
  const runs = readFileSync(busybox, 'latin1').match(/(?:[\w.[-]+\0){20,}/g) ?? [];
  for (const words of runs.map((run) => run.split('\0'))) {
    // Other strings may adjoin the table, so take the sorted run around "sh".
    const shell = words.indexOf('sh');
    const ordered = (at: number): boolean => (words[at] || '\xff') < (words[at + 1] ?? '');
    let [first, last] = [shell, shell];
    while (ordered(first - 1)) first--;
    while (ordered(last)) last++;
    const names = words.slice(first, last + 1);
    if (names.includes('cat')) return names;
  }
  throw new EnvironmentError(`${busybox} is not a busybox that has sh and cat`);
}

export async function listApplets(busybox: string, arch: Architecture): Promise<string[]> {
  const names = isNative(arch) ? (await capture(busybox, ['--list'])).split('\n') : appletsIn(busybox);
  return names.filter((name) => name && name !== 'busybox');
}

/**
 * Returns a copy of busybox that lacks some applets. Its shell runs an applet rather than search PATH, and has no
 * setting to stop that. So each name's last letter is changed in the table of applets, which is sorted.
 */
export function withoutApplets(busybox: string, unwanted: string[]): Buffer {
  const [binary, names] = [readFileSync(busybox), appletsIn(busybox)];
  const table = binary.indexOf(names.join('\0'), 0, 'latin1');
  for (const [index, name] of names.entries()) {
    if (!unwanted.includes(name)) continue;
    const free = [-1, 1]
      .map((step) => name.slice(0, -1) + String.fromCharCode(name.charCodeAt(name.length - 1) + step))
      .filter((it) => !names.includes(it) && !unwanted.includes(it));
    // A name that is out of order can hide a neighbour, which the shell then finds on PATH.
    const other = free.find((it) => (names[index - 1] ?? '') < it && it < (names[index + 1] ?? '\xff')) ?? free[0];
    if (!other) throw new UsageError(`busybox's shell would run its own ${name}; give the program another "name"`);
    names[index] = other;
  }
  binary.write(names.join('\0'), table, 'latin1');
  return binary;
}
