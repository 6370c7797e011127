import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import t from 'tap';
import { packageFile } from '../../base/package-files.js';
import { Cache } from '../../build/cache/cache.js';
import { cacheFolder } from '../../build/cache/location.js';
import { readPatch } from '../../build/patches/patches.js';
import { debianSource } from '../../build/sources/debian.js';
import { prepareSource } from '../../build/sources/source-tree.js';
import { streamProgress } from '../../host/progress.js';
import { folderWith, kernrig, withResults, writeFiles } from '../../testing/cli.js';
import { filesUnder, testGit } from '../../testing/git.js';

const treeOf = (family) => ({ kind: 'linux', label: family, inputs: [family] });

/** Fills a build tree with this project's kernel source and, to spare a whole build, the objects that the cache has of it. */
async function seed(tree, context) {
  const { stdout: image } = await kernrig(['build'], { cwd: packageFile(), reject: true });
  const config = readFileSync(join(dirname(image), 'config'), 'utf8');
  const source = await debianSource(undefined, context);
  const warm = await context.cache.tree(treeOf(source.family));
  const wanted = readdirSync(warm.folder).filter((name) =>
    existsSync(join(warm.folder, name, '.config'))
      ? readFileSync(join(warm.folder, name, '.config'), 'utf8') === config
      : /^(src|pristine|records|state\.json|label)$/.test(name),
  );
  mkdirSync(tree, { recursive: true });
  await execa('cp', ['--archive', ...wanted, tree], { cwd: warm.folder }).finally(() => warm[Symbol.dispose]());
  // Kbuild compiles a file again if its command line differs, and that holds the tree's path.
  for (const out of wanted.filter((name) => name.startsWith('out-'))) {
    const records = readdirSync(join(tree, out), { recursive: true }).filter((path) =>
      /^(?!source\/).*\.cmd$/.test(path),
    );
    for (const file of records.map((path) => join(tree, out, path)))
      writeFileSync(file, readFileSync(file, 'utf8').replaceAll(warm.folder, tree));
  }
  await prepareSource(tree, source, [readPatch(packageFile('kernel-configs/patches/mysyscall.patch'))]);
}

t.test('a planted commit among 32 on a real tree, with one that does not build in the way', async (t) => {
  const root = folderWith(t, {
    'suites/proc.yaml': 'tests: [{ name: has a version, steps: [open: { path: /proc/version, flags: rdonly }] }]',
  });
  const [linux, progress, { signal }] = [join(root, 'linux'), streamProgress(process.stderr), new AbortController()];
  using cache = new Cache(cacheFolder().folder, progress, signal);
  const tree = new Cache(join(root, 'cache'), progress, signal).treeFolder(treeOf(linux));
  await seed(tree, { cache, progress, signal, jobs: 1 });

  mkdirSync(linux);
  const git = testGit(linux);
  await git('init');
  await git('--work-tree', join(tree, 'src'), 'add', '--force', '.');
  await git('commit', '--quiet', '--message', 'base');
  const file = 'fs/proc/version.c';
  const original = readFileSync(join(tree, 'src', file), 'utf8');
  for (let number = 1; number <= 32; number++) {
    const text = number >= 21 ? original.replace('"version"', '"verison"') : original;
    const last = number === 16 ? '#error halfway' : `static const int step __used = ${number};`;
    writeFiles(linux, { [file]: `${text}${last}\n` });
    await git('add', file);
    await git('commit', '--quiet', '--message', `step ${number}`);
  }

  const before = filesUnder(linux);
  const started = kernrig(['bisect', '--kernel', linux, '--good', 'HEAD~32', '--bad', 'HEAD', '--out', 'out'], {
    cwd: root,
    env: { KERNRIG_CACHE: join(root, 'cache') },
  });
  started.stderr.pipe(process.stderr, { end: false });
  const { exitCode, stdout, stderr, results } = await withResults(started, join(root, 'out'));
  t.comment(stdout);
  t.equal(exitCode, 0);
  t.equal(results.bisection.firstBad, await git('rev-parse', 'HEAD~11'));
  t.match(
    results.bisection.commits.filter(({ mark }) => mark === 'skip'),
    [{ subject: 'step 16', reason: /#error halfway/ }],
  );
  const compiled = [...stderr.matchAll(/(\d+) files? compiled/g)].map(([, count]) => Number(count));
  t.ok(compiled.length > 5 && compiled.slice(1).every((count) => count < 30), `the builds compile ${compiled} files`);
  t.same(filesUnder(linux), before, 'the repository is as it was');
});
