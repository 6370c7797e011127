import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { execaSync } from 'execa';
import { writeFiles } from './cli.js';

/** Whether this host lets bubblewrap work. kernrig's own check is not asked, so that a fault in it cannot skip a test. */
export const hostHasSandbox = !execaSync('bwrap', '--unshare-all --ro-bind / / --proc /proc true'.split(' '), {
  reject: false,
}).failed;

/** The options of a test that checks what the sandbox stops. */
export const needsSandbox = { skip: !hostHasSandbox && 'this host forbids bubblewrap, so no build is confined' };

/** The flags with which `validate` takes a mailed series on this host. */
export const mailFlags = hostHasSandbox ? [] : ['--unconfined'];

/** Writes executable files. */
export function writePrograms(root, programs) {
  writeFiles(root, programs);
  for (const path of Object.keys(programs)) chmodSync(join(root, path), 0o755);
}

/** Returns an environment in which bwrap fails as it does on Ubuntu 24.04. */
export function forbiddingHost(root) {
  writePrograms(root, {
    'forbid/bwrap': '#!/bin/sh\necho "bwrap: setting up uid map: Permission denied" >&2\nexit 1\n',
  });
  return { PATH: `${root}/forbid:${process.env.PATH}` };
}
