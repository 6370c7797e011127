// The tools of another Debian suite, for tests of newer hosts. This needs a Debian host and bubblewrap, but no root.
import { existsSync, mkdirSync, realpathSync, writeFileSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { packageFile } from '../base/package-files.js';
import { unpackRoot } from '../build/guest/package-root.js';
import { debianMirror, openApt } from '../build/sources/apt.js';
import { CachedAptQuery } from '../build/sources/apt-query.js';
import { scratchFolder } from '../host/scratch.js';
import { openWorkspace } from '../workflows/setup/workspace.js';

/** Unpacks the essential and the named packages of a suite into the cache, with all that they depend on. */
async function unpackSuite(suite, names, context) {
  const query = new CachedAptQuery(context.cache.note('debian-root', suite, names));
  let packages = query.read();
  if (!packages) {
    using apt = await openApt(context, { only: suite });
    packages = await apt.installation(['?and(?essential,?architecture(amd64))', 'mawk', ...names]);
    query.write(packages);
  }
  const label = `a root of Debian ${suite}`;
  const inputs = packages.map(({ sha256 }) => sha256).sort();
  const { folder } = await context.cache.artifact({ kind: 'root', label, inputs }, async (draft) => {
    await using debs = await scratchFolder(draft);
    {
      using apt = await openApt(context, { only: suite });
      await query.dropOnFailure(apt.download(packages, debs.path));
    }
    using _task = context.progress.task(`unpacking ${label}, from ${packages.length} packages`);
    const root = join(draft, 'root');
    await unpackRoot(debs.path, root, context.signal);
    for (const path of ['etc/apt/apt.conf.d', 'var/lib/dpkg']) mkdirSync(join(root, path), { recursive: true });
    for (const path of ['etc/hosts', 'etc/resolv.conf', 'var/lib/dpkg/status']) writeFileSync(join(root, path), '');
    writeFileSync(join(root, 'etc/apt/sources.list'), `deb ${(await debianMirror()).uri} ${suite} main\n`);
    return {};
  });
  return join(folder, 'root');
}

/** bubblewrap's arguments. The system's folders are the suite's, while the user's files and the network are the host's. */
function mounts(root, shared) {
  const own = [homedir(), tmpdir(), '/tmp', '/var/tmp', packageFile(), realpathSync(packageFile('node_modules'))];
  const settings = ['/etc/hosts', '/etc/resolv.conf', '/etc/passwd', '/etc/group', '/etc/apt/apt.conf.d'];
  // A package's script makes the list of certificates, which npm needs.
  const hasCertificates = existsSync(join(root, 'etc/ssl/certs'));
  if (hasCertificates) settings.push('/etc/ssl/certs');
  return [
    ...['/usr', '/etc', '/var/lib'].map((path) => ['--ro-bind', join(root, path), path]),
    ...['bin', 'sbin', 'lib', 'lib64'].map((name) => ['--symlink', `usr/${name}`, `/${name}`]),
    ...settings.map((path) => ['--ro-bind-try', path, path]),
    // A nested bubblewrap can mount its own /proc only if no part of this one is covered.
    ...['/dev', '/proc', '/sys'].map((path) => ['--dev-bind', path, path]),
    ...[...own, ...shared].map((path) => ['--bind', path, path]),
    ['--setenv', 'PATH', '/usr/sbin:/usr/bin'],
    ['--unsetenv', 'NODE_OPTIONS'],
    hasCertificates ? [] : ['--unsetenv', 'NODE_EXTRA_CA_CERTS'],
  ].flat();
}

/**
 * Gives a read-only root of a suite such as `trixie` or `sid`, which stays in the cache after the test `t`.
 *
 * - `root` is its folder.
 * - `enter` holds the words that go before a command to run it in there.
 * - `run(program, args, options)` does that with execa, and leaves the exit code to the caller.
 * - `cache` is a folder for `KERNRIG_CACHE`, which `enter` sets: the host's cache remembers what the host's apt offers.
 */
export async function debianRoot(t, suite, packages) {
  const context = openWorkspace({}, new AbortController().signal);
  t.teardown(() => context[Symbol.asyncDispose]());
  const root = await unpackSuite(suite, [...new Set(packages)].sort(), context);
  using tree = await context.cache.tree({ kind: 'cache', label: `the cache of Debian ${suite}`, inputs: [suite] });
  const cache = tree.folder;
  const options = ['--die-with-parent', ...mounts(root, [context.cache.folder]), '--setenv', 'KERNRIG_CACHE', cache];
  const enter = ['bwrap', ...options, '--'];
  const run = (program, args = [], more = {}) =>
    execa(enter[0], [...enter.slice(1), program, ...args], { stdin: 'ignore', reject: false, ...more });
  return { root, enter, run, cache };
}
