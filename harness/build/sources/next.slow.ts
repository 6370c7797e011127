import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import t from 'tap';
import { packageFile } from '../../base/package-files.js';
import { streamProgress } from '../../host/progress.js';
import { assertPassed, folderWith, kernrig, withResults, writeFiles } from '../../testing/cli.js';
import { Cache } from '../cache/cache.js';
import { cacheFolder } from '../cache/location.js';
import { debianSource } from './debian.js';

t.test('linux-next, from a mirror of a real tree, through boot, on two days', async (t) => {
  const root = folderWith(t, {
    'kernrig.yaml': `profile: preempt\npatches: [${packageFile('kernel-configs/patches/mysyscall.patch')}]\nmirrors: { next: ./mirror }`,
    'day.yaml': 'tests: [{ name: day, steps: [run: uname -r] }]',
  });
  const [mirror, progress, { signal }] = [join(root, 'mirror'), streamProgress(process.stderr), new AbortController()];
  using cache = new Cache(cacheFolder().folder, progress, signal);
  for (const folder of ['mirror', 'records']) mkdirSync(join(root, folder));
  await (await debianSource(undefined, { cache, progress, signal, jobs: 1 })).checkOut(mirror, join(root, 'records'));

  const settings = ['user.name=test', 'user.email=test@example.com', 'core.compression=0', 'gc.auto=0'].flatMap(
    (it) => ['-c', it],
  );
  const git = async (...args) => (await execa('git', [...settings, ...args], { cwd: mirror })).stdout;
  await git('init');
  await git('add', '--force', '.');
  await git('commit', '--quiet', '--message', 'mainline');

  async function day(tag, ...flags) {
    writeFiles(mirror, { 'localversion-next': `-${tag}\n` });
    await git('add', '--force', 'localversion-next');
    await git('commit', '--quiet', '--message', tag, ...flags);
    await git('tag', '--annotate', '--message', tag, tag);
    const suites = [
      'day.yaml',
      packageFile('suites/fibdrv/classic.yaml'),
      packageFile('suites/mysyscall/figures.yaml'),
    ];
    const started = kernrig(['run', ...suites, '--kernel', 'next', '--fail-on', 'skip', '--out', tag], {
      cwd: root,
      env: { KERNRIG_CACHE: join(root, 'cache') },
    });
    const run = await withResults(started, join(root, tag));
    assertPassed(t, run);
    t.match(run.named('day').kernel, {
      release: new RegExp(`-${tag}$`),
      source: tag,
      commit: await git('rev-parse', 'HEAD'),
    });
    t.match(readFileSync(join(run.out, run.named('day').log), 'utf8'), `-${tag}\n`, 'the guest runs that kernel');
    t.comment(run.stderr.match(/built .*/)?.[0]);
    return Number(/(\d+) files? compiled/.exec(run.stderr)?.[1]);
  }

  const first = await day('next-20261223');
  const second = await day('next-20261224', '--amend');
  t.ok(second < first / 10, `the second day compiles ${second} files, not all ${first}`);
});
