import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { EnvironmentError } from '../../harness/base/errors.js';
import { shellJoin } from '../../harness/base/shell-line.js';
import { newest, openApt } from '../../harness/build/sources/apt.js';
import { scratchFolder } from '../../harness/host/scratch.js';
import { attempt, capture } from '../../harness/host/subprocess.js';
import { findProgram, installLine, packaged } from '../../harness/host/tools.js';
import type { Timed } from './stopwatch.js';
import type { WorkFolder } from './work-folder.js';

/** Debian's virtme-ng, ready to boot one kernel. */
interface Virtme extends AsyncDisposable {
  name: string;
  /** Times a shell line in a fresh guest. */
  run(line: string, expected: RegExp): Promise<Timed>;
}

async function checkHost(): Promise<void> {
  const python = await attempt('/usr/bin/python3', ['-c', 'import argcomplete, requests']);
  if (python.exitCode === 0 && ['udevadm', 'file', 'ip', 'insmod'].every(findProgram)) return;
  const packages = ['python3-argcomplete', 'python3-requests', 'udev', 'file', 'iproute2', 'kmod'];
  throw new EnvironmentError(`virtme-ng needs more of the host: ${installLine(packages.map((it) => packaged(it)))}`);
}

/** Unpacks apt's newest virtme-ng into a scratch folder, without installing it. */
export async function openVirtme(folder: WorkFolder, image: string, kvm: boolean, cmdline = ''): Promise<Virtme> {
  await checkHost();
  using apt = await openApt(folder.context);
  const found = newest(await apt.show('virtme-ng'));
  if (!found) throw new EnvironmentError('apt offers no virtme-ng');
  // virtme-ng's guests hide the host's /var/tmp, where a cache may be.
  const scratch = await scratchFolder();
  const root = scratch.path;
  await apt.download([found], root);
  await capture('dpkg-deb', ['--extract', ...readdirSync(root), '.'], { cwd: root });
  const env = {
    HOME: root,
    PYTHONPATH: join(root, 'usr/lib/python3/dist-packages'),
    PATH: `${root}/usr/bin:${process.env.PATH}`,
  };
  // A kernel without block devices must be told the name of its root.
  const words = `root=/dev/root ${cmdline}`.trim();
  const machine = ['--run', image, '--append', words, '--cpus', '2', ...(kvm ? [] : ['--disable-kvm'])];
  const vng = ['vng', ...machine, '--cwd', root, '--exec'];
  return {
    ...scratch,
    name: `virtme-ng ${found.version.replace(/-.*/, '')}`,
    // virtme-ng reopens its standard streams by name, which a socket does not allow.
    run: (line, expected) =>
      folder.run(['sh', '-c', `: | timeout --foreground 600 ${shellJoin([...vng, line])} 2>&1 | cat`], expected, env),
  };
}
