import { lstatSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import t from 'tap';
import { writeCollected } from '../../results/store/collected-files.js';
import { OwnFiles } from '../../results/store/own-files.js';
import { assertPassed, folderWith, kernrig, runSuite } from '../../testing/cli.js';

t.test('a tool brings its libraries, wherever the host keeps them', async (t) => {
  const cwd = folderWith(t, {
    'answer.c': 'int answer(void) { return 42; }',
    'ask.c': 'int answer(void); int main(void) { return answer(); }',
  });
  await execa('gcc', ['-shared', '-o', 'libanswer.so', 'answer.c'], { cwd });
  await execa('gcc', ['-o', 'ask', 'ask.c', '-L.', '-lanswer', `-Wl,-rpath,${cwd}`], { cwd });
  const suite = (tools) => `
tools: ${tools}
tests:
  - name: t
    steps:
      - { run: ask, expect: { exit: 42 } }
      - { run: tar --version, expect: { stdout: { contains: GNU tar } } }
`;
  assertPassed(t, await runSuite(t, suite(`[${cwd}/ask, tar]`)));
  t.match(await runSuite(t, suite('./suite.yaml')), { exitCode: 2, stderr: /is not a compiled program/ });
  rmSync(join(cwd, 'libanswer.so'));
  t.match(await runSuite(t, suite(`${cwd}/ask`)), { exitCode: 3, stderr: /needs libanswer.so, which this host lacks/ });
});

t.test("files come back from a failed test too, and a link leads only to the guest's own", async (t) => {
  const run = await runSuite(
    t,
    `
collect: /tmp/out
tests:
  - name: t
    collect: [/proc/version, /tmp/absent]
    steps:
      - run: |
          mkdir -p out/deep; cd out; head -c 9000000 /dev/zero > deep/big; mkfifo pipe
          echo odd > "$(printf 'a\\nb\\377')"; ln -s ../../../../../etc/passwd link; ln -s /nowhere dangling; false
`,
  );
  const { collected: files, notes, status } = run.named('t');
  t.equal(status, 'fail');
  const expected = ['proc/version', 'tmp/out/a%0ab%ff', 'tmp/out/deep/big', 'tmp/out/link'];
  t.same(
    files,
    expected.map((path) => `suite/t.files/${path}`),
  );
  const [version, odd, big, link] = files.map((path) => join(run.out, path));
  t.match(readFileSync(version, 'utf8'), /^Linux version/);
  t.equal(readFileSync(odd, 'utf8'), 'odd\n');
  t.equal(lstatSync(big).size, 9_000_000);
  t.ok(lstatSync(link).isFile());
  t.match(readFileSync(link, 'utf8'), /^root:.*\nnobody:.*\n$/);
  t.match(notes.join('\n'), 'not collected: /tmp/absent: No such file');
  await kernrig(['report', run.out, '--out', 'again'], { cwd: run.cwd });
  t.equal(readFileSync(join(run.cwd, 'again', files[1]), 'utf8'), 'odd\n', 'a report keeps them');
});

t.test('many files come back, each with its own content', async (t) => {
  const run = await runSuite(
    t,
    `tests:
  - name: t
    collect: [/tmp/c, /proc/sys/vm/drop_caches]
    steps: [run: "mkdir c; cd c; >empty; for i in $(seq 400); do printf %01000d $i >$i; done"]
`,
  );
  const { collected, notes } = run.named('t');
  const content = (name) => readFileSync(join(run.out, 'suite/t.files/tmp/c', name), 'utf8');
  t.equal(collected.length, 401);
  t.equal(content('empty'), '');
  t.ok(Array.from({ length: 400 }, (_, i) => `${i + 1}`).every((name) => content(name) === name.padStart(1000, '0')));
  t.match(notes.join(), 'not collected: /proc/sys/vm/drop_caches: EACCES');
});

t.test('no name from a guest is written outside its folder', async (t) => {
  const root = folderWith(t, { 'out/s/t.log': '' });
  new OwnFiles(join(root, 'out')).write('s/t.files/stale', '');
  const result = { log: 's/t.log', notes: [] };
  const names = ['/../../../up', '../../relative', '/up/below-a-file', `/${'x'.repeat(300)}`];
  writeCollected(new OwnFiles(join(root, 'out')), result, new Map(names.map((name) => [name, Buffer.from('x')])));
  t.same(readdirSync(root, { recursive: true }).sort(), [
    'out',
    'out/.kernrig-files',
    'out/s',
    'out/s/t.files',
    ...['relative', 'up', 'up.2', 'up.2/below-a-file'].map((it) => `out/s/t.files/${it}`),
    'out/s/t.log',
  ]);
  t.equal(result.notes.length, 1);
});

t.test('mistakes in these keys are found by lint', async (t) => {
  const mistakes = {
    'vm: { disk: 64 }': /needs a unit/,
    'vm: { disk: 1K }': /from 64K to 1T/,
    'vm: { disk: ./none.img }': /must be a size such as 64M, or an image/,
    'vm: { disk: ./odd.img }': /3 bytes are no whole number of 512-byte sectors/,
    'tools: strace -f': /without arguments/,
    'tools: [./none]': /does not exist/,
    'collect: out.txt': /must be the absolute path/,
    'collect: /tmp/*.txt': /takes no pattern/,
    'collect: /tmp/../..': /without "\.\."/,
    'userland: debian': /cannot be "debian"/,
    'userland: { packages: [bash python3] }': /must be a list of package names/,
    'userland: { image: debian 12 }': /must name an image/,
    'userland: { image: debian, packages: bash }': /keep one/,
    'userland: {}': /needs "packages" or an "image"/,
    'user: 1000': /must be a name such as tester/,
    'env: { A-B: c }': /cannot name a variable/,
    'workdir: /': /cannot be \//,
    'setup: make': /"setup" must be a list/,
    'setup: [{ unload: a, user: b }]': /"unload" takes no "user"/,
    'setup: [interleave: { a: [run: ls], b: [run: ls] }]': /cannot hold an "interleave"/,
    'setup: [log: { not: BUG }]': /almost any line/,
    'setup: [{ run: ls, expect: { stdout: { not: { min: 1 } } } }]': /unknown key "min"/,
    'setup: [{ run: ls, expect: { stdout: { not: [] } } }]': /is empty/,
    'modules: [{ path: ., make: [all] }]': /takes only variables/,
    'modprobe: ./vfat.ko': /must be the name of one of the kernel's modules/,
  };
  const suites = Object.keys(mistakes).map((key, n) => [`${n}.yaml`, `${key}\ntests: [{ name: t, steps: [run: ls] }]`]);
  const cwd = folderWith(t, { ...Object.fromEntries(suites), 'odd.img': 'odd', Kbuild: '' });
  const { stderr, exitCode } = await kernrig(['lint', '.'], { cwd });
  t.equal(exitCode, 2);
  for (const [n, [key, pattern]] of Object.entries(mistakes).entries())
    t.match(
      stderr.split('\n').find((line) => line.startsWith(`${n}.yaml:1:`)),
      pattern,
      key,
    );
});
