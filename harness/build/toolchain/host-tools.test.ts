import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import t from 'tap';
import { streamProgress } from '../../host/progress.js';
import { findProgram } from '../../host/tools.js';
import { folderWith, writeFiles } from '../../testing/cli.js';
import { forbiddingHost, loopbackServer, needsSandbox, writePrograms } from '../../testing/sandbox.js';
import { mainPatch, tinyProject } from '../../testing/tiny-kernel.js';
import { Cache } from '../cache/cache.js';
import { buildProgram } from '../guest/programs.js';
import { scanFolder } from '../modules/folder-content.js';
import { attemptTool, findToolchain } from './toolchain.js';

const { signal } = new AbortController();
const progress = streamProgress(process.stderr);

/** Gives this process a home folder of its own, with a key in it, until the test ends. */
function ownHome(t, files = {}) {
  const home = folderWith(t, {
    '.ssh/key': 'secret',
    '.local/share/keyring': 'secret',
    'bin/mine': 'secret',
    ...files,
  });
  const { HOME, PATH } = process.env;
  t.teardown(() => Object.assign(process.env, { HOME, PATH }));
  process.env.HOME = home;
  return home;
}

t.test(
  'a build has no network, no home folder and no secrets, and writes only its own folder',
  needsSandbox(),
  async (t) => {
    const server = await loopbackServer(t, 'text');
    const { root, build } = tinyProject(t, { 'home/.ssh/key': 'secret' });
    const tries = {
      network: server.fetch,
      home: 'cat ~/.ssh/key',
      project: `cat ${root}/kernrig.yaml`,
      environment:
        'grep -qs "TOKEN=se[c]ret" /proc/[0-9]*/environ || cat /proc/[0-9]*/environ | grep -q "TOKEN=se[c]ret"',
      lock: 'flock --unlock 4',
      writeHome: 'touch ~/planted',
      writeSource: 'touch planted',
    };
    const lines = Object.entries(tries).map(
      ([name, line]) => `run: if (${line}) >/dev/null 2>&1; then echo can ${name}; fi >> $O/other.o`,
    );
    writeFiles(root, {
      'linux/other.c': `${lines.join('\n')}\nrun: grep CapEff /proc/self/status >> $O/other.o; cp $O/other.o $O/found\n`,
      'linux/Makefile': readFileSync(join(root, 'linux/Makefile'), 'utf8').replace(
        'cat $^ $(O)/.config',
        'cat $(O)/found',
      ),
    });
    const env = { HOME: join(root, 'home'), TOKEN: 'secret' };
    t.match(await build([], env), { exitCode: 0, image: /^half\nCapEff:\t0+\n$/ });
    t.equal(server.requests, 0);

    const { image, stderr } = await build(['--unconfined'], { ...env, KERNRIG_CACHE: join(root, 'other-cache') });
    t.strictSame(image.match(/(?<=^can )\w+/gm), Object.keys(tries), 'each try works with --unconfined');
    t.notMatch(stderr, /sandbox/);
    t.equal(server.requests, 1);

    writeFiles(root, { 'far.patch': mainPatch('second', `run: cat ${root}/kernrig.yaml`) });
    t.match(await build(['--patch', 'far.patch'], env), {
      exitCode: 1,
      stderr: /\nhint: the build runs in a sandbox, which does not see \S+\/kernrig.yaml; .* --unconfined$/,
    });
  },
);

t.test('nothing that a tool started is still running when it has ended', needsSandbox(), async (t) => {
  const folder = folderWith(t);
  const script = 'exec 5>held; flock 5; setsid sleep 1000 </dev/null >/dev/null 2>&1 & kill -KILL $$';
  const ended = await attemptTool(await findToolchain(), 'sh', ['-c', script], {
    cwd: folder,
    writes: [folder],
    signal,
  });
  t.equal(ended.signal, 'SIGKILL');
  t.equal((await execa('flock', ['--nonblock', join(folder, 'held'), 'true'], { reject: false })).exitCode, 0);
});

t.test(
  "the user's compiler works wherever it is, and shows nothing else of the home folder",
  needsSandbox(),
  async (t) => {
    const home = ownHome(t, {
      'hello.c': '#define NAME "inc/answer.h"\n#include NAME\n',
      'inc/answer.h': 'int main(void) { return 7; }',
    });
    // A copy of gcc's driver finds its other parts relative to itself, as a relocatable installation does.
    const gcc = (await execa('realpath', [findProgram('gcc')])).stdout;
    for (const prefix of ['opt/gcc 1', '.local']) {
      mkdirSync(join(home, prefix, 'bin'), { recursive: true });
      await execa('cp', [gcc, join(home, prefix, 'bin/own-gcc')]);
      for (const name of ['lib', 'lib64', 'libexec']) symlinkSync(`/usr/${name}`, join(home, prefix, name));
    }
    writeFiles(home, { 'opt/gcc 1/credentials': 'secret', 'opt/settings': '' });
    symlinkSync('gcc 1', join(home, 'opt/current'));
    symlinkSync('../opt/current/bin/own-gcc', join(home, 'bin/linked'));
    writePrograms(home, {
      'bin/wrapped': '#!/bin/sh\nexec "$HOME/opt/current/bin/own-gcc" "$@"\n',
      'bin/relative': '#!/bin/sh\nexec "$(dirname "$0")/../.local/bin/own-gcc" "$@"\n',
      'bin/needy': '#!/bin/sh\n. ~/opt/settings\nexec gcc "$@"\n',
      // Like ccache, this takes the compiler's name and runs the next program of that name.
      'tools/masquerade': `#!/bin/sh\nPATH=\${PATH#*:} exec "\${0##*/}" "$@"\n`,
    });
    mkdirSync(join(home, 'first'));
    symlinkSync('../tools/masquerade', join(home, 'first/own-gcc'));
    process.env.PATH = `${home}/first:${home}/opt/current/bin:${home}/bin:${process.env.PATH}`;

    using cache = new Cache(folderWith(t), progress, signal);
    const context = { cache, progress: { ...progress, task: () => ({ [Symbol.dispose]() {} }) }, signal, jobs: 1 };
    for (const name of ['linked', 'wrapped', 'relative', 'own-gcc']) {
      const toolchain = await findToolchain(name);
      const recipe = { name, sources: ['hello.c'], cflags: [], folder: home };
      const { file } = await buildProgram(recipe, toolchain, context);
      t.equal((await execa(file, { reject: false })).exitCode, 7, name);
      const { stdout } = await attemptTool(toolchain, 'grep', ['-rl', '^secret$', home], { cwd: home, signal });
      t.equal(stdout, '', `${name} shows no secret`);
    }
    await t.rejects(
      attemptTool(await findToolchain('needy'), 'true', [], { signal }),
      /needy does not run in the build's sandbox/,
    );
  },
);

t.test("a module's symlink cannot fetch the user's keys", async (t) => {
  const home = ownHome(t, { 'work/common.h': '' });
  using cache = new Cache(folderWith(t), progress, signal);
  const linkingTo = (target, name = 'link', unconfined = false) => {
    const folder = join(home, `module-${readdirSync(home).length}`);
    mkdirSync(folder);
    symlinkSync(target, join(folder, name));
    return scanFolder(folder, 'module', { cache, signal, unconfined });
  };
  for (const target of ['../.ssh/key', '../.ssh', '..', '/', '/proc/self/environ'])
    await t.rejects(linkingTo(target), /link is a link to \S+, which a build may not read/, target);
  t.ok((await linkingTo('../work/common.h')).link);
  t.ok((await linkingTo('../.ssh/key', 'link', true)).link, 'with --unconfined');
  t.strictSame(await linkingTo('../.ssh/key', '.clang-format'), {}, "an editor's settings are left out");
});

t.test('where the host forbids the sandbox, only a mailed series is refused', async (t) => {
  const diff = mainPatch('second', 'run: exit 1');
  const { root, start, build } = tinyProject(t, {
    'own.diff': diff,
    'mail.eml': `From: A <a@example.org>\nSubject: [PATCH] x\n\n${diff}`,
  });
  const env = forbiddingHost(root);
  t.match(await start(['validate', 'mail.eml'], env), {
    exitCode: 3,
    stderr: /came as mail.*\(bwrap: setting up uid map: Permission denied\)\nto fix it: .+\n.*pass --unconfined$/,
  });
  t.notOk(existsSync(join(root, 'cache')), 'before anything is built');
  const notices = ({ stderr }) => stderr.match(/^kernrig: building without a sandbox/gm)?.length ?? 0;
  const own = await build(['--patch', 'own.diff'], env);
  t.strictSame([own.exitCode, notices(own)], [1, 1]);
  for (const [args, count] of [
    [['own.diff'], 1],
    [['mail.eml', '--unconfined'], 0],
  ]) {
    const ended = await start(['validate', ...args], env);
    t.match(ended.stderr, /building the preempt kernel/, args.join(' '));
    t.equal(notices(ended), count);
  }
  t.match(await start(['doctor'], env), { exitCode: 0, stdout: /^- no sandbox \(bwrap: setting up.*to fix it: /m });
});
