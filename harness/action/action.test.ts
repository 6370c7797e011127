import { cpSync, existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import t from 'tap';
import { parse } from 'yaml';
import { digest } from '../base/digest.js';
import { packageFile } from '../base/package-files.js';
import { artifactsInside } from '../build/cache/kernel-keys.js';
import { runAction, saveCache } from '../testing/action-runner.js';
import { folderWith, greeter, kernrig } from '../testing/cli.js';
import { cacheWithKernel } from '../testing/spare-cache.js';
import { tinyProject } from '../testing/tiny-kernel.js';
import { artifactName, splitWords } from './inputs.js';

const suite = `modules: [./greeter]
tests:
  - name: warns
    steps: [run: echo x > /sys/module/greeter_test/parameters/warn]
  - name: answers wrongly
    steps:
      - run: "true"
      - run: "false"
  - { name: passes, steps: [log: "hello, kernel"] }`;

t.test('a second machine gets the kernel alone, builds a module and marks the lines at fault', async (t) => {
  const workspace = folderWith(t, { 'my driver/suites/a.yaml': suite });
  cpSync(greeter, join(workspace, 'my driver/suites/greeter'), { recursive: true });
  const [store, config] = [folderWith(t), packageFile('kernrig.yaml')];

  const first = await kernrig(['cache', 'key', '--config', config], { cwd: join(workspace, 'my driver') });
  const [key, ...folders] = first.stdout.split('\n');
  t.strictSame(
    folders,
    [dirname((await kernrig(['build', '--config', config])).stdout)],
    "the key is of the run's kernel",
  );
  // It keeps apt's last answer, so that the test does not wait for a new one.
  const cache = await cacheWithKernel(folderWith(t));
  const copy = join(cache, 'artifacts', basename(folders[0]));
  saveCache(store, `${key}-${digest([artifactsInside(copy)])}`, [copy]);
  rmSync(join(cache, 'artifacts'), { recursive: true });

  const inputs = { 'working-directory': 'my driver', args: `--config '${config}'` };
  const job = await runAction(inputs, { workspace, store, mustHit: true, env: { KERNRIG_CACHE: cache } });
  t.equal(job.exitCode, 1, 'the step fails', { log: job.log });
  t.notMatch(job.log, /building the \w+ kernel/);
  t.strictSame(
    readdirSync(join(cache, 'trees')).filter((name) => name.startsWith('linux')),
    [],
    'there is no build tree',
  );
  t.notOk(job.ran.includes('Save the kernels'), 'what was restored is not saved again');
  t.match(job.sudo, /^tee \/etc\/udev\/rules.d\/\S+\nKERNEL=="kvm".*\nudevadm control.*\nudevadm trigger/);

  const warned =
    readFileSync(join(greeter, 'greeter.c'), 'utf8')
      .split('\n')
      .findIndex((line) => line.includes('WARN(')) + 1;
  t.strictSame(job.log.match(/^::error .*?(?=::)/gm), [
    `::error file=my driver/suites/greeter/greeter.c,line=${warned},title=a › warns`,
    '::error file=my driver/suites/a.yaml,line=8,title=a › answers wrongly',
  ]);
  t.match(job.summary, /^## ❌ 1 passed, 2 failed\n[\s\S]*a › warns[\s\S]*greeter.c:\d+ +WARN/);
  const [artifact] = readdirSync(join(store, 'artifacts'));
  t.match(artifact, /^kernrig-test-[0-9a-f]{8}$/);
  for (const file of ['results.json', 'junit.xml', 'report.html', 'a/warns.log'])
    t.ok(existsSync(join(store, 'artifacts', artifact, file)), `${file} is uploaded`);

  const merged = await runAction(
    { command: 'report', args: `'${join(store, 'artifacts')}'`, 'working-directory': 'my driver' },
    { workspace, store },
  );
  t.match(merged, { exitCode: 1, summary: job.summary, sudo: /^$/ }, 'another job reports the same');
});

const selfHostedJob = (t, workspace) => ({
  workspace,
  store: folderWith(t),
  environment: 'self-hosted',
  env: { KERNRIG_CACHE: join(workspace, 'cache') },
});

t.test('a kernel that was built is saved, though its tests fail, and one that does not build is not', async (t) => {
  const { root: workspace } = tinyProject(t, {
    'suites/a.yaml': 'modules: [../linux]\ntests: [{ name: t, requires: { kernel: ">2" }, steps: [run: "true"] }]',
    'broken.patch': '--- a/other.c\n+++ b/other.c\n@@ -1 +1 @@\n-other\n+run: false\n',
  });
  const job = selfHostedJob(t, workspace);
  const built = await runAction({}, job);
  t.match(built, { exitCode: 2, log: /building the preempt kernel/, sudo: /^$/ });
  const [key] = readdirSync(job.store).filter((name) => name.startsWith('kernrig-'));
  t.ok(existsSync(join(job.store, key, '0/bzImage')));

  rmSync(join(workspace, 'cache/artifacts'), { recursive: true });
  t.notOk((await runAction({}, { ...job, mustHit: true })).ran.includes('Save the kernels'), 'it is saved only once');

  const broken = await runAction({ args: '--patch broken.patch' }, job);
  t.match(broken, { exitCode: 1, summary: /the kernel does not build/ });
  t.strictSame(broken.ran.slice(-4), ['Restore the kernels', 'Run', 'Look for new kernels', 'Upload the results']);
});

t.test('a run with --coverage saves the kernel that counts lines', async (t) => {
  const { root: workspace, start } = tinyProject(t, {
    'suites/a.yaml': 'modules: [../linux]\ntests: [{ name: t, requires: { kernel: ">2" }, steps: [run: "true"] }]',
  });
  const job = selfHostedJob(t, workspace);
  const { sudo } = await runAction({ args: '--coverage' }, { ...job, environment: undefined, container: { id: '1' } });
  t.equal(sudo, '', 'and needs no sudo in a container');
  const [key] = (await start(['cache', 'key', '--coverage'])).stdout.split('\n');
  const saved = readdirSync(job.store).find((name) => name.startsWith(`${key}-`));
  t.match(readFileSync(join(job.store, saved, '0/config'), 'utf8'), /^CONFIG_GCOV_KERNEL=y$/m);
});

t.test('inputs stay text, and mistakes are found and marked before anything is built', async (t) => {
  const { root: workspace } = tinyProject(t, {
    'kernrig.yaml': 'matrix: { kernel: ./linux, cmdline: ["a=$(touch owned)\\nb"] }',
    'bad.yaml': 'tests:\n  - { name: t, steps: [rn: x] }',
  });
  const job = selfHostedJob(t, workspace);
  const shell = '"; touch owned; $(touch owned) `touch owned`"';
  const hostile = await runAction({ kernel: `${shell}\n::warning::x`, args: `${shell} $(touch owned)` }, job);
  t.match(hostile, { exitCode: 2, log: /touch owned/ });
  t.notMatch(hostile.log, /^::warning/m);
  t.match(await runAction({ args: 'bad.yaml' }, job), {
    exitCode: 2,
    log: /^::error file=bad.yaml,line=2,title=kernrig::unknown key "rn"/m,
  });
  const { outputs } = await runAction({ command: 'matrix' }, job);
  t.match(JSON.parse(outputs.matrix), { include: [{ kernel: './linux', cmdline: 'a=$(touch owned) b' }] });
  t.notOk(existsSync(join(workspace, 'owned')));
  t.match(await runAction({ cmdline: 'a\0--cold' }, job), { exitCode: 2, log: /an input has a NUL/ });

  t.strictSame(splitWords(` a\n--grep="it's x" '' '$HOME *'`), ['a', "--grep=it's x", '', '$HOME *']);
  t.throws(() => splitWords("it's"), /quote that is not closed/);
  t.match(
    artifactName({ kernel: 'git+https://x/y#"z"', shard: '1/2' }, 'test'),
    /^kernrig-test-git-https-x-y-z-1-2-\w{8}$/,
  );
  t.not(artifactName({ args: 'a' }), artifactName({ args: 'b' }));
  t.not(artifactName({}, 'test', '0'), artifactName({}, 'test', '1'), 'nor do two jobs of a matrix share one');
});

t.test('no workflow can write, paste a value into a script, or run a fork on our own machine', async (t) => {
  const read = (path) => parse(readFileSync(packageFile(path), 'utf8'));
  const action = read('action.yml');
  const steps = [...action.runs.steps];
  for (const name of readdirSync(packageFile('.github/workflows'))) {
    const { permissions, jobs, on } = read(`.github/workflows/${name}`);
    t.strictSame(permissions, { contents: 'read' }, basename(name));
    t.notOk('pull_request_target' in on || Object.values(jobs).some((job) => job.permissions));
    for (const job of Object.values(jobs)) {
      steps.push(...job.steps);
      if (!job['runs-on'].includes('self-hosted')) continue;
      t.match(job.if, /event_name != 'pull_request' \|\| \S+head.repo.full_name == github.repository/);
      t.strictSame(job.concurrency, { group: 'bare-metal', 'cancel-in-progress': false });
    }
  }
  t.strictSame(
    steps.filter((step) => step.run?.includes('${{')),
    [],
  );
  t.strictSame(
    steps.filter((step) => step.uses?.startsWith('actions/checkout') && step.with['persist-credentials'] !== false),
    [],
  );
});
