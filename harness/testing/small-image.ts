import { chmodSync, chownSync, cpSync, linkSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { findBusybox } from '../host/checks.js';
import { capture } from '../host/subprocess.js';
import { folderWith, writeFiles } from './cli.js';

/** Imports a folder into podman as an image. */
export async function importImage(t, podman, root, name, ...options) {
  const tarball = join(folderWith(t), 'root.tar');
  await capture('tar', ['--create', '--file', tarball, '--directory', root, '.']);
  await podman('import', ...options, tarball, name);
}

/** Makes an image of the host's bash and busybox, with a user, a PATH and a variable of its own. This needs root. */
export async function importSmallImage(t, podman, name) {
  const root = folderWith(t, {
    'etc/passwd': 'root:x:0:0::/root:/bin/sh\napp:x:1234:1234::/home/app:/bin/sh\n',
    'home/app/note': 'from the image\n',
    'opt/app/bin/which-one': '#!/bin/sh\necho first\n',
    'opt/app/bin/shadowed': '#!/bin/sh\necho image\n',
    'usr/local/bin/which-one': '#!/bin/sh\necho second\n',
  });
  const libraries = (await capture('ldd', ['/bin/bash'])).match(/\/\S+/g);
  for (const path of ['/bin/bash', ...libraries]) cpSync(path, join(root, path), { dereference: true });
  cpSync(findBusybox(), join(root, 'bin/busybox'), { dereference: true });
  for (const applet of ['sh', 'cat', 'id', 'stat', 'touch']) symlinkSync('/bin/busybox', join(root, 'bin', applet));
  writeFiles(root, { 'etc/shadow': 'secret\n' });
  linkSync(join(root, 'etc/shadow'), join(root, 'etc/shadow-'));
  chmodSync(join(root, 'etc/shadow'), 0);
  for (const path of ['opt/app/bin/which-one', 'opt/app/bin/shadowed', 'usr/local/bin/which-one', '.'])
    chmodSync(join(root, path), 0o755);
  for (const path of ['home/app', 'home/app/note']) chownSync(join(root, path), 1234, 1234);
  const variables = ['PATH=/opt/app/bin:/usr/local/bin:/bin', 'GREETING=a=b', 'KEPT=image'];
  await importImage(t, podman, root, name, ...variables.map((it) => `--change=ENV ${it}`));
}

/** The files of a suite for that image, whose tests pass on any target. */
export const smallImageSuite = (name) => ({
  'shadowed.sh': '#!/bin/sh\necho suite\n',
  'image.yaml': `
userland: { image: ${name} }
user: app
timeout: 10m
env: { KEPT: suite }
tools: [{ name: shadowed, path: ./shadowed.sh }]
tests:
  - name: image $n
    for: { n: [1, 2] }
    steps:
      - run: cat ~/note; echo changed >~/note; which-one; shadowed; echo $GREETING $KEPT $BASH
        expect: { stdout: "from the image\\nfirst\\nsuite\\na=b suite /bin/bash" }
      - run: id -u; stat -c '%a %h' /etc/shadow; sudo cat /etc/shadow
        expect: { stdout: "1234\\n0 2\\nsecret" }
`,
});
