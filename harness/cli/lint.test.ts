import t from 'tap';
import { folderWith, greeter, kernrig, runPaths } from '../testing/cli.js';
import { tinyProject } from '../testing/tiny-kernel.js';

const oneTest = (step = 'run: "true"') => `tests: [{ name: t, steps: [${step}] }]`;
const verifying = (module) => oneTest(`{ run: x, expect: { stdout: { verify: ${module} } } }`);

t.test('lint refuses what run would refuse without a kernel, all at once', async (t) => {
  const cwd = folderWith(t, {
    'kernrig.yaml': 'patches: [empty.patch]',
    'empty.patch': 'no diff\n',
    'suites/oracle.yaml': verifying('./broken.mjs'),
    'suites/broken.mjs': 'export default (',
    'suites/export.yaml': verifying('./number.mjs'),
    'suites/number.mjs': 'export default 1',
    'suites/program.yaml': `programs: [{ name: echo, sources: ./cat.c }]\n${oneTest()}`,
    'suites/cat.c': '',
    'suites/tool.yaml': `tools: [./cat.c]\n${oneTest()}`,
    'suites/load.yaml': oneTest('load: absent'),
    'suites/folder.yaml': `modules: [../app]\n${oneTest()}`,
    'app/main.c': 'int main(void) { return 0; }',
    'elsewhere.yaml': `tools: [not-on-this-host]\n${oneTest()}`,
    'plain/kernrig.yaml': '',
  });
  const { exitCode, stderr } = await kernrig(['lint'], { cwd });
  t.equal(exitCode, 2);
  for (const words of [
    'empty.patch: is not a patch',
    'broken.mjs cannot be imported',
    'number.mjs must have a function',
    'would run its own echo',
    'cat.c is not a compiled program',
    'build no module "absent"',
    'app holds no module',
  ])
    t.match(stderr, words);
  const elsewhere = await kernrig(['lint', 'elsewhere.yaml', '--config', 'plain/kernrig.yaml'], { cwd });
  t.equal(elsewhere.exitCode, 0, 'a tool that this host lacks is no mistake');
});

t.test('a suite that is found wrong after a build costs only its own tests', async (t) => {
  const cwd = folderWith(t, {
    'a.yaml': `modules: [{ path: ${greeter}, params: { whon: x } }]\n${oneTest()}`,
    'b.yaml': `programs: [{ name: echo, sources: ./cat.c }]\n${oneTest()}`,
    'cat.c': '',
    'c.yaml': `modprobe: [absent]\n${oneTest()}`,
    'd.yaml': `tests:
      - { name: misspelt, requires: { kconfig: [CONFIG_PREMPT=y] }, steps: [run: "true"] }
      - { name: of another release, requires: { kconfig: [CONFIG_SLOB=y] }, steps: [run: "true"] }
      - { name: of another architecture, requires: { kconfig: [CONFIG_ARM64=y] }, steps: [run: "true"] }
      - { name: sound, steps: [run: "true"] }`,
  });
  const run = await runPaths(t, ['.'], [], { cwd });
  t.match(run, {
    exitCode: 2,
    stderr: /no parameter "whon"[\s\S]*did you mean CONFIG_PREEMPT\?/,
    results: { complete: true },
  });
  t.strictSame(
    run.results.tests.map(({ status, failures }) => failures?.[0].kind ?? status),
    ['spec', 'spec', 'spec', 'spec', 'skip', 'skip', 'pass'],
  );
  t.equal((await kernrig(['report', run.out], { cwd })).exitCode, 2, 'a report of it exits alike');
});

t.test('a kernel that was built knows the options of its whole source', async (t) => {
  const needing = (option) => `{ name: ${option}, requires: { kconfig: [${option}] }, steps: [run: x] }`;
  const { start } = tinyProject(t, {
    'linux/arch/other/Kconfig': 'config FANCI\n\tbool\n',
    'suites/a.yaml': `tests: [${['FANCY', 'FANCI', 'FANCU'].map(needing)}]`,
    'suites/b.yaml': `kconfig: [FANCY]\n${oneTest()}`,
  });
  const { exitCode, stdout, stderr } = await start(['run']);
  t.equal(exitCode, 2);
  t.match(stdout, /2 skipped/);
  t.match(stderr, /has no CONFIG_FANCU; did you mean CONFIG_FANC[IY].*\n.*CONFIG_FANCY=y was dropped/);
});
