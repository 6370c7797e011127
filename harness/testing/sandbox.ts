import { once } from 'node:events';
import { chmodSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { execaSync } from 'execa';
import { writeFiles } from './cli.js';

/** Whether this host lets bubblewrap work. kernrig's own check is not asked, so that a fault in it cannot skip a test. */
export const hostHasSandbox = !execaSync('bwrap', '--unshare-all --ro-bind / / --proc /proc true'.split(' '), {
  reject: false,
}).failed;

/** The options of a test that checks what the sandbox stops. tap writes to them, so each test gets its own. */
export const needsSandbox = () => ({
  skip: !hostHasSandbox && 'this host forbids bubblewrap, so no build is confined',
});

/** The flags with which `validate` takes a mailed series on this host. */
export const mailFlags = hostHasSandbox ? [] : ['--unconfined'];

/** Writes executable files. */
export function writePrograms(root, programs) {
  writeFiles(root, programs);
  for (const path of Object.keys(programs)) chmodSync(join(root, path), 0o755);
}

/** Serves a text on the loopback interface until the test ends. `fetch` is a shell command that prints its last line. */
export async function loopbackServer(t, text) {
  const state = { requests: 0, fetch: '' };
  const server = createServer((_, response) => {
    state.requests++;
    response.end(`${text}\n`);
  }).listen(0, '127.0.0.1');
  t.teardown(() => server.close());
  await once(server, 'listening');
  const open = `exec 3<>/dev/tcp/127.0.0.1/${server.address().port}`;
  state.fetch = `bash -ec '${open}; printf "GET / HTTP/1.0\\r\\n\\r\\n" >&3; tail -n 1 <&3'`;
  return state;
}

/** Returns an environment in which bwrap fails as it does on Ubuntu 24.04. */
export function forbiddingHost(root) {
  writePrograms(root, {
    'forbid/bwrap': '#!/bin/sh\necho "bwrap: setting up uid map: Permission denied" >&2\nexit 1\n',
  });
  return { PATH: `${root}/forbid:${process.env.PATH}` };
}
