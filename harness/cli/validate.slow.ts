import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import t from 'tap';
import { packageFile } from '../base/package-files.js';
import { folderWith, kernrig, withResults } from '../testing/cli.js';
import { planted, validatePlanted } from '../testing/planted-patches.js';
import { forbiddingHost, mailFlags } from '../testing/sandbox.js';
import { mainPatch, tinyProject } from '../testing/tiny-kernel.js';

t.test('a comment changes nothing, ten times of ten', async (t) => {
  for (let run = 1; run <= 10; run++) {
    const { exitCode, results } = await validatePlanted(t, ['comment.patch', '--fail-on', 'slower,flaky,skip']);
    const found = [
      exitCode,
      results.changes,
      results.comparisons.map(({ verdict }) => verdict),
      results.validation.builds[0].functions,
    ];
    t.strictSame(found, [0, [], ['same'], []], `run ${run}`);
  }
});

t.test('20 instructions more in a system call are found, and counted', async (t) => {
  const { exitCode, results } = await validatePlanted(t, ['slower.patch']);
  const [{ base, patched, verdict }] = results.comparisons;
  t.strictSame([exitCode, results.changes, verdict, Math.round(patched - base)], [0, [], 'slower', 20]);
});

t.test('a panic at boot breaks every test', async (t) => {
  const { exitCode, results } = await validatePlanted(t, ['panic.patch']);
  t.match([exitCode, results.changes], [1, Array(3).fill({ change: 'broke', newFindings: [/^panic: planted/] })]);
});

t.test('--each names the first patch that breaks a test, though a later one mends it', async (t) => {
  const series = ['comment.patch', 'wrong.patch', 'right.patch', '--grep', 'lists'];
  t.equal((await validatePlanted(t, series)).exitCode, 0, 'the whole passes');
  const { exitCode, results, stdout } = await validatePlanted(t, [...series, '--each']);
  t.strictSame(
    [exitCode, results.changes, results.validation.patches.map(({ status }) => status)],
    [1, [], ['pass', 'fail', undefined]],
  );
  t.match(stdout, /The first that fails is 2\/3, "exec_domain: give a wrong answer"\n.*lists Linux/);
});

t.test("of the compiler's warnings, only the series' own are new", async (t) => {
  const { exitCode, results } = await validatePlanted(t, [
    'format.patch',
    '--patch',
    'unused.patch',
    '--grep',
    'lists',
  ]);
  t.equal(exitCode, 0);
  t.match(results.validation.builds[0].warnings, {
    length: 1,
    0: { file: 'kernel/exec_domain.c', line: 34, message: /-Wformat/ },
  });
});

t.test('on the wall clock the sides take turns, and a rehearsal gets no verdict', async (t) => {
  const { results } = await validatePlanted(t, ['slower.patch', '--grep', 'the call', '--rounds', '5'], {}, 'wall');
  t.match(results.comparisons, [{ clock: 'wall', rehearsal: true, rounds: 5, verdict: 'inconclusive' }]);
  t.strictSame(
    results.tests.map(({ metrics }) => metrics[0].samplesPerRound),
    Array(2).fill(Array(5).fill(105)),
    'a run is a round',
  );
});

t.test('a message id goes through b4, here to an archive of our own', async (t) => {
  const id = 'series-1@example.invalid';
  const mail = planted.comment.replace(/^diff .*/ms, mainPatch('absent', 'x'));
  const thread = gzipSync(`From mboxrd@z Thu Jan  1 00:00:00 1970\nMessage-Id: <${id}>\n${mail}`);
  const archive = createServer(({ url }, response) => {
    const known = decodeURIComponent(url) === `/all/${id}/t.mbox.gz`;
    response.writeHead(known ? 200 : 404).end(known ? thread : '');
  }).listen(0, '127.0.0.1');
  t.teardown(() => archive.close());
  await once(archive, 'listening');
  const { root, start } = tinyProject(t, {
    'suites/a.yaml': 'tests: [{ name: one, steps: [run: true] }]',
    '.gitconfig': `[b4]\nmidmask = http://127.0.0.1:${archive.address().port}/all/%s\n`,
  });
  const env = {
    HOME: root,
    GIT_CONFIG_GLOBAL: join(root, '.gitconfig'),
    XDG_CACHE_HOME: root,
    XDG_DATA_HOME: root,
    no_proxy: '*',
  };
  t.match(await start(['validate', `<${id}>`, ...mailFlags], env), {
    exitCode: 1,
    stdout: /"exec_domain: add a comment" does not apply/,
  });
  t.match(await start(['validate', id], { ...env, ...forbiddingHost(root) }), { exitCode: 3, stderr: /came as mail/ });
  t.match(await start(['validate', 'other@example.invalid'], env), {
    exitCode: 3,
    stderr: /b4 cannot fetch other@example.invalid: .*not known/,
  });
});

t.test('the worked example gives its table', async (t) => {
  const out = join(folderWith(t), 'out');
  const args = [
    [
      'validate',
      'kernel-configs/patches/inline-finish-task-switch',
      '--suite',
      'suites/timing/finish-task-switch.yaml',
    ],
    [
      '--kernel',
      'debian:7.3',
      '--toolchain',
      'gcc',
      '--toolchain',
      'clang-19',
      '--cmdline',
      '',
      '--cmdline',
      'spectre_v2_user=on',
    ],
    ['--clock', 'instructions', '--out', out, ...mailFlags],
  ];
  const { exitCode, results, stdout } = await withResults(kernrig(args.flat(), { cwd: packageFile() }), out);
  t.equal(exitCode, 0, 'exit 0', { stdout });
  const switches = results.comparisons.filter(({ metric }) => metric === 'finish_task_switch');
  t.strictSame(
    switches.map(({ verdict }) => verdict),
    Array(4).fill('faster'),
    'in fewer instructions',
  );
  for (const { functions, warnings, toolchain } of results.validation.builds) {
    t.equal(functions.find(({ name }) => name === 'finish_task_switch').patched, 0, `${toolchain} inlines it`);
    t.strictSame(warnings, []);
  }
});
