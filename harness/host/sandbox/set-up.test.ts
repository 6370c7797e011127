import { existsSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { folderWith } from '../../testing/cli.js';
import { forbiddingHost, writePrograms } from '../../testing/sandbox.js';
import { sandboxFix, sandboxObstacle, setUpSandbox } from './set-up.js';

const ubuntu = { 'proc/sys/kernel/apparmor_restrict_unprivileged_userns': '1\n', 'etc/apparmor.d/other': '' };
const tools = folderWith(t);
process.env.PATH = forbiddingHost(tools).PATH;

t.test('the fix fits the host', async (t) => {
  for (const [files, fix] of [
    [ubuntu, /kernrig doctor --install/],
    [{ ...ubuntu, '.dockerenv': '' }, /^start this container with --security-opt/],
    [{ 'proc/sys/kernel/unprivileged_userns_clone': '0\n' }, /sysctl -w kernel.unprivileged_userns_clone=1$/],
    [{ 'proc/sys/user/max_user_namespaces': '0\n' }, /sysctl -w user.max_user_namespaces=10000$/],
  ])
    t.match(sandboxFix(folderWith(t, files)), fix);
});

t.test('an AppArmor profile is loaded only where Ubuntu asks for one', async (t) => {
  const log = join(tools, 'loaded');
  writePrograms(tools, {
    'forbid/sudo': '#!/bin/sh\nexec "$@"\n',
    'forbid/apparmor_parser': `#!/bin/sh\n{ echo "$1"; cat "$2"; } > ${log}\n`,
  });
  const { signal } = new AbortController();
  await setUpSandbox(signal, folderWith(t, ubuntu));
  t.match(
    readFileSync(log, 'utf8'),
    /^--replace\n.*\nprofile bwrap \/usr\/bin\/bwrap flags=\(unconfined\) \{\n {2}userns,\n\}\n$/s,
  );
  rmSync(log);
  await setUpSandbox(signal, folderWith(t, { 'etc/apparmor.d/other': '' }));
  t.notOk(existsSync(log));
});

t.test('a missing bubblewrap is installed, and a host that refuses is no error', async (t) => {
  const { PATH } = process.env;
  t.teardown(() => Object.assign(process.env, { PATH }));
  const bin = folderWith(t);
  symlinkSync('/usr/bin/env', join(bin, 'env'));
  writePrograms(bin, { sudo: '#!/bin/sh\nexec "$@"\n', 'apt-get': `#!/bin/sh\necho "$@" >> ${bin}/asked\nexit 100\n` });
  process.env.PATH = bin;
  await setUpSandbox(new AbortController().signal, folderWith(t));
  t.match(readFileSync(join(bin, 'asked'), 'utf8'), / install .* bubblewrap\n$/);
  t.match(await sandboxObstacle(), { reason: 'bubblewrap is not installed', fix: /apt\S* install.* bubblewrap$/ });
});
