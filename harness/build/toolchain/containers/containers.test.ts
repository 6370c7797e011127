import { once } from 'node:events';
import { symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import t from 'tap';
import { folderWith } from '../../../testing/cli.js';
import { tinyProject } from '../../../testing/tiny-kernel.js';
import { programFolders } from '../../guest/program-folders.js';
import { headerFolders } from '../../kernel/kernel-headers.js';
import { containerSettings } from './engine.js';
import { buildQuota } from './image.js';
import { mountsFor } from './mounts.js';
import { ToolOutput } from './tool-output.js';

t.test('without an engine a container is exit 3 with the fix, and all else works', async (t) => {
  const { root, build } = tinyProject(t, {
    'kernrig.yaml': 'kernel: ./linux\ntoolchains: { pinned: { image: gcc:14 } }',
  });
  const env = { DOCKER_HOST: `unix://${root}/none.sock` };
  for (const toolchain of ['container:gcc', 'pinned']) {
    t.match(await build(['--toolchain', toolchain], env), {
      exitCode: 3,
      stderr:
        /no container engine answers \(.*none.sock: there is no such socket\)\nto fix it: .*start podman.socket\n/,
    });
  }
  t.match(await build([], env), { exitCode: 0, compiled: 2 });

  const stranger = createServer((_, response) => response.writeHead(404).end()).listen(join(root, 'none.sock'));
  t.teardown(() => stranger.close());
  await once(stranger, 'listening');
  t.match(await build(['--toolchain', 'pinned'], env), { exitCode: 3, stderr: /it answers with status 404/ });
});

t.test("a tool's status is known only from its closing mark, however the stream is cut", async (t) => {
  const read = async (...chunks) => {
    const output = new ToolOutput();
    for (const chunk of chunks) output.write(chunk);
    return [await text(output.end()), await output.status];
  };
  const whole = Buffer.from('naïve \0 line\0\n\0kernrig:042late');
  for (let cut = 0; cut <= whole.length; cut++)
    t.strictSame(await read(whole.subarray(0, cut), whole.subarray(cut)), ['naïve \0 line\0\n', 42]);
  t.strictSame(await read('half\n\0kernrig:0'), ['half\n', undefined]);
});

t.test('a container runs as the user, within a quota', async (t) => {
  const info = { NCPU: 4, MemTotal: 10 * 2 ** 30, CgroupDriver: 'cgroupfs' };
  const rootful = containerSettings(info, 8, '4:memory:/job/7\n0::/\n');
  t.equal(rootful.user, `${process.getuid()}:${process.getgid()}`);
  t.strictSame(rootful.quota, { Memory: 10 * 2 ** 30, CpuPeriod: 100_000, CpuQuota: 400_000, CgroupParent: '/job/7' });
  t.match(buildQuota(rootful.quota), { cgroupparent: /^\/job\/7\/kernrig-/ }, "never the caller's own cgroup");
  t.strictSame(
    containerSettings({ ...info, SecurityOptions: ['name=rootless'], MemoryLimit: true }, 1, '0::/user.slice\n'),
    { user: '0:0', groups: [], quota: { Memory: 4 * 2 ** 30 } },
  );
});

t.test("it is given what a build reads, and none of the host's system", async (t) => {
  const root = folderWith(t, {
    'suite/.keep': '',
    'src/p.c': '#include <stdio.h>\n # include "../far/a.h"\n',
    'far/a.h': '#include "../src/p.c"\n#include <b.h>\n',
    'inc/b.h': '#include "../deep/c.h"\n',
    'deep/c.h': '',
    'unused/d.h': '',
    'out/Makefile': 'export KBUILD_OUTPUT = out\ninclude ../common/Makefile\n',
    'a:b/.keep': '',
  });
  const at = (...names) => names.map((name) => join(root, name));
  const [cwd, out] = at('suite', 'out');
  const reads = programFolders(cwd, ['../src/p.c'], ['-I', '../inc', '-DX=1']);
  const shown = mountsFor({ reads }).map(({ target }) => target);
  t.strictSame(shown.toSorted(), at('deep', 'far', 'inc', 'src'));

  symlinkSync('../kbuild/scripts', join(out, 'scripts'));
  symlinkSync('../src', join(out, 'source'));
  t.strictSame(headerFolders(out).toSorted(), at('common', 'kbuild', 'out', 'src'));

  const system = ['/', '/usr', '/usr/include', '/usr/lib', '/usr/bin/env'];
  const mounts = mountsFor({ cwd, reads: [root, ...system, '/absent'], writes: [out] });
  t.strictSame(
    mounts.map(({ target, mode }) => [target, mode]),
    [
      [out, 'rw'],
      [root, 'ro'],
    ],
  );
  t.throws(() => mountsFor({ reads: at('a:b') }), /a:b, whose name has a colon/);
});
