import { chownSync, existsSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { execa } from 'execa';
import t from 'tap';
import { architectures } from '../../../base/architecture.js';
import { isStaticFor } from '../../../host/elf.js';
import { folderWith, until, writeFiles } from '../../../testing/cli.js';
import { baseImage, startPodman } from '../../../testing/podman.js';
import { tinyProject } from '../../../testing/tiny-kernel.js';
import { Cache } from '../../cache/cache.js';
import { buildProgram } from '../../guest/programs.js';
import { attemptTool } from '../toolchain.js';
import { openToolchain } from '../toolchain-choice.js';

const { env, podman, stop } = await startPodman();
t.teardown(stop);
Object.assign(process.env, env);

const ownCgroup = /:memory:(.*)/.exec(readFileSync('/proc/self/cgroup', 'utf8'))?.[1];
const inBase = ['--toolchain', `image:${baseImage}`, '--jobs', '1'];
const containers = (...flags) => podman('ps', '--quiet', ...flags);

function open(t, choice) {
  const { signal } = new AbortController();
  const progress = { note() {}, task: () => ({ advance() {}, [Symbol.dispose]() {} }) };
  const cache = new Cache(folderWith(t), progress, signal);
  t.teardown(() => cache[Symbol.dispose]());
  const context = { cache, progress, signal, jobs: 1 };
  return openToolchain(choice, {}, context).then((toolchain) => ({ toolchain, context }));
}

t.test('a tool has a quota, no network, and only the paths that it was given', async (t) => {
  const { toolchain, context } = await open(t, { toolchain: `image:${baseImage}` });
  const root = folderWith(t, { 'in put/a': 'seen', 'out/.keep': '', 'private/b': 'unseen' });
  const script = `
    cat a; echo; ls ..; touch a 2>/dev/null || echo read-only; echo made > ../out/c
    ls /sys/class/net; cd /sys/fs/cgroup
    cat cpu.max memory.max 2>/dev/null || cat cpu/cpu.cfs_quota_us memory/memory.limit_in_bytes
    echo "$KBUILD_BUILD_USER $1 $DOCKER_HOST" >&2; exit 7`;
  const options = { cwd: join(root, 'in put'), writes: [join(root, 'out')], signal: context.signal };
  t.match(await attemptTool(toolchain, 'sh', ['-c', script, 'sh', '$(id) "x'], options), {
    exitCode: 7,
    stdout: /^seen\nin put\nout\nread-only\nlo\n100000( 100000)?\n\d{9,10}\n$/,
    stderr: /^kernrig \$\(id\) "x \n$/,
  });
  t.equal(readFileSync(join(root, 'out/c'), 'utf8'), 'made\n');
  const { stdout } = await attemptTool(toolchain, 'seq', ['300000'], options);
  t.equal(stdout, Array.from({ length: 300_000 }, (_, at) => `${at + 1}\n`).join(''), 'long output is whole');
});

t.test('output arrives while the tool still runs', async (t) => {
  const { toolchain, context } = await open(t, { toolchain: `image:${baseImage}` });
  const cwd = folderWith(t);
  const script = 'echo first; until [ -e go ]; do sleep 0.1; done';
  const tool = await toolchain.start('sh', ['-c', script], { cwd, signal: context.signal });
  tool.stderr.resume();
  tool.stdout.on('data', (text) => writeFiles(cwd, { go: text }));
  t.strictSame(await tool.exited, { exitCode: 0 });
  t.equal(readFileSync(join(cwd, 'go'), 'utf8'), 'first\n');
});

t.test("files are the user's", async (t) => {
  const { toolchain, context } = await open(t, { toolchain: `image:${baseImage}` });
  const out = folderWith(t);
  chownSync(out, 4321, 8765);
  // The engine runs as root, so the test only fakes the ids that the process reports.
  t.capture(process, 'getuid', () => 4321);
  t.capture(process, 'getgid', () => 8765);
  const theirs = await openToolchain({ toolchain: `image:${baseImage}` }, {}, context);
  await attemptTool(theirs, 'touch', ['made'], { cwd: out, writes: [out], signal: context.signal });
  t.match(statSync(join(out, 'made')), { uid: 4321, gid: 8765 });
  t.equal(theirs.id, toolchain.id, 'and the user is no part of the key');
});

for (const toolchain of ['container:gcc', 'container:clang']) {
  for (const arch of Object.values(architectures)) {
    t.test(`${toolchain} builds a program for ${arch.name}`, async (t) => {
      const opened = await open(t, { toolchain, arch });
      t.match(
        opened.toolchain.description,
        toolchain.endsWith('gcc') ? /gcc 12\.\S+ in image \w{12}$/ : /^clang-19 19\./,
      );
      const root = folderWith(t, {
        'src/p.c': '#include <stdio.h>\n#include "../far/a.h"\nint main(void) { puts(WORD); }\n',
        'far/a.h': '#include <b.h>\n',
        'inc/b.h': '#define WORD "first word"\n',
        'suite/.keep': '',
      });
      const recipe = { name: 'p', sources: ['../src/p.c'], cflags: ['-I../inc'], folder: join(root, 'suite') };
      const build = async () => (await buildProgram(recipe, opened.toolchain, opened.context)).file;
      t.ok(isStaticFor(arch, await build()));
      if (arch !== architectures.x86_64) return;
      writeFiles(root, { 'inc/b.h': '#define WORD "other word"\n' });
      t.equal((await execa(await build())).stdout, 'other word', 'a header on the host is part of the key');
    });
  }
}

t.test("the image's digest is part of a kernel's key", async (t) => {
  const dockerfile = `FROM ${baseImage}\nCOPY mark /mark\nRUN echo "now with $(cat /mark)"; grep :memory: /proc/self/cgroup || true\n`;
  const { root, build } = tinyProject(t, {
    'kernrig.yaml':
      'kernel: ./linux\ntoolchains:\n  own: { dockerfile: ci/Dockerfile }\n  tagged: { image: localhost/moving }',
    'ci/Dockerfile': dockerfile,
    'linux/other.c': 'run:cat /mark >&2; false\n',
  });
  const [one, two] = [`${root} one`, `${root} two`];
  writeFiles(root, { 'ci/mark': one });
  const failed = await build(['--toolchain', 'own', '--jobs', '1']);
  t.match(failed, { exitCode: 1, stderr: /the kernel does not build/ }, "a failure in it is the code's");
  t.match(failed.stderr, `now with ${one}`, "the image's build is shown");
  t.notMatch(failed.stderr, new RegExp(`:memory:${ownCgroup}$`, 'm'), "it runs outside the caller's cgroup");
  t.equal(readFileSync(/whole log: (.+)/.exec(failed.stderr)[1], 'utf8').includes(one), true, 'make ran in the image');

  writeFiles(root, { 'linux/other.c': 'other\n' });
  const imageOf = ({ stderr }) => /in image (\w+)/.exec(stderr)[1];
  const first = await build(['--toolchain', 'own', '--jobs', '1']);
  t.match(first, { exitCode: 0, compiled: 1 });
  t.notMatch(first.stderr, /building an image/, 'the image is built once');
  await podman('tag', imageOf(first), 'localhost/moving');
  const tagged = () => build(['--toolchain', 'tagged', '--jobs', '1']);
  t.match(await tagged(), { exitCode: 0, stdout: first.stdout }, 'another name for it is the same kernel');

  writeFiles(root, { 'ci/mark': two });
  const second = await build(['--toolchain', 'ci/Dockerfile', '--jobs', '1']);
  t.match(second, { exitCode: 0, compiled: 2 }, 'a file that the Dockerfile copies has changed');
  await podman('tag', imageOf(second), 'localhost/moving');
  t.equal((await tagged()).stdout, second.stdout, 'the tag has moved');
  t.not(second.stdout, first.stdout);

  writeFiles(root, { 'ci/Dockerfile': `${dockerfile}RUN echo it broke; exit 9\n` });
  t.match(await build(['--toolchain', 'own']), {
    exitCode: 3,
    stderr: /it broke[\s\S]*cannot build ci\/Dockerfile: .*9/,
  });
  await podman('rmi', '--force', imageOf(first), imageOf(second));
});

t.test('an image that is missing, or lacks a tool, is exit 3 with the fix', async (t) => {
  const { build } = tinyProject(t, {
    'kernrig.yaml': `kernel: ./linux\ntoolchains:\n  old: { image: ${baseImage}, compiler: gcc-4 }`,
    'bare.Dockerfile': `FROM ${baseImage}\nRUN rm /usr/bin/flex /usr/bin/bc\n`,
  });
  for (const [toolchain, stderr] of [
    ['image:localhost/absent:1', /has no image localhost\/absent:1; to fix it: docker pull localhost\/absent:1/],
    ['old', /bookworm-slim lacks gcc-4; add what Debian calls gcc-4$/],
    ['bare.Dockerfile', /the image of bare.Dockerfile lacks flex, bc; add what Debian calls flex bc$/],
  ])
    t.match(await build(['--toolchain', toolchain, '--jobs', '1']), { exitCode: 3, stderr }, toolchain);
});

t.test('a container is always stopped', async (t) => {
  const { root, start, build } = tinyProject(t, { 'linux/other.c': 'run:touch "$O/started"; exec sleep 3600\n' });
  const started = () => {
    const trees = join(root, 'cache/trees');
    const found = existsSync(trees) && readdirSync(trees, { recursive: true }).find((it) => it.endsWith('/started'));
    return found && join(trees, found);
  };
  const endings = {
    SIGINT: [(run) => run.kill('SIGINT'), { exitCode: 130 }],
    SIGKILL: [(run) => run.kill('SIGKILL'), { signal: 'SIGKILL' }],
    'a kill of the container': [
      async () => podman('kill', await containers()),
      { exitCode: 3, stderr: /container of make was stopped/ },
    ],
  };
  for (const [name, [end, outcome]] of Object.entries(endings)) {
    const run = start(['build', ...inBase]);
    await until(started);
    rmSync(started());
    t.not(await containers(), '', 'it runs');
    await end(run);
    t.match(await run, outcome, name);
    if (name !== 'SIGKILL') t.equal(await containers(), '', 'and has stopped when kernrig ends');
    while ((await containers('--all')) !== '') await setTimeout(200);
  }
  writeFiles(root, { 'linux/other.c': 'other\n' });
  t.match(await build(inBase), { exitCode: 0, image: /^first\n[\s\S]*\nother\n/ }, 'the next build is whole');
});
