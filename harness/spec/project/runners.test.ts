import { join } from 'node:path';
import t from 'tap';
import { folderWith, kernrig } from '../../testing/cli.js';
import { readProject } from './project.js';

const read = (t, runners) =>
  readProject(join(folderWith(t, { 'kernrig.yaml': `runners: ${runners}\n` }), 'kernrig.yaml')).runners;

t.test('runners are read in order, with their defaults', async (t) => {
  const lab = '{ host: root@lab, mode: boot, ssh: -p 2222, kconfig: CONFIG_IGB=y, cpu: 3, lease: 2m, watchdog: yes }';
  const [first, second] = read(t, `{ lab: ${lab}, 2: { host: local, allow: modules } }`);
  t.match(first, { name: 'lab', mode: 'boot', cpu: 3, lease: 120_000, timeout: 300_000, watchdog: true });
  t.strictSame(first.ssh, ['-p', '2222']);
  t.match(first.kconfig, [{ name: 'IGB', value: 'y', at: { line: 1 } }]);
  t.strictSame(first.allow, []);
  t.match(second, { name: '2', mode: 'as-is', lease: 60_000, allow: ['modules'] });
});

t.test('a mistake is named, at its place', async (t) => {
  for (const [runners, message] of [
    ['[lab]', /kernrig.yaml:1:10: "runners" must be a map/],
    ['{ lab: root@lab }', /the runner "lab" must be a map/],
    ['{ qemu: { host: local } }', /cannot be called "qemu"/],
    ['{ lab: { mode: boot } }', /"host" is missing/],
    ['{ lab: { host: lab } }', /"mode" is missing; give boot/],
    ['{ lab: { host: lab, mode: asis } }', /did you mean "as-is"/],
    ['{ lab: { host: -oProxyCommand=x, mode: boot } }', /must be one destination/],
    ['{ lab: { host: "lab:22", mode: boot } }', /write ssh:\/\/USER@HOST:PORT/],
    ['{ lab: { host: lab, mode: boot, ssh: root@lab } }', /must be options for ssh/],
    ['{ lab: { host: lab, mode: boot, lease: 60 } }', /needs a unit/],
    ['{ lab: { host: lab, mode: boot, lease: 1s } }', /at least 4s/],
    ['{ lab: { host: lab, mode: boot, consol: x } }', /did you mean "console"/],
    ['{ lab: { host: lab, mode: as-is, cmdline: quiet } }', /"cmdline" is only for "mode: boot"/],
    ['{ here: { host: local, mode: boot } }', /cannot be boot on the machine that runs kernrig/],
    ['{ here: { host: local, reset: reboot } }', /"reset" is not for "host: local"/],
    ['{ here: { host: local, allow: true } }', /"allow" cannot be "true"/],
  ])
    t.throws(() => read(t, runners), message, runners);
});

t.test('what a runner cannot do is refused before it is contacted', async (t) => {
  const cwd = folderWith(t, {
    'kernrig.yaml': 'runners: { lab: { host: "ssh://127.0.0.1:1", mode: as-is } }',
    'suites/one.yaml': 'kind: timing\ntests: [{ name: t, steps: [run: "true"] }]',
  });
  for (const [args, stderr] of [
    [['run', '--target', 'lap'], /not under "runners".*did you mean "lab"/],
    [['doctor', '--target', 'lap'], /not under "runners"/],
    [['run', '--target', 'lab', '--kernel', 'next'], /runs its own kernel, and so cannot take --kernel/],
    [['run', '--target', 'lab', '--clock', 'instructions'], /cannot count instructions/],
    [['run', '--kernel', 'next'], /every test was skipped/],
  ])
    t.match(await kernrig(args, { cwd }), { exitCode: 2, stderr }, args.join(' '));
});
