import { once } from 'node:events';
import { readdirSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import t from 'tap';
import { findBusybox } from '../../host/checks.js';
import { folderWith } from '../../testing/cli.js';
import { formatMask, parseMask } from './cpu-sets.js';
import { assessQuiet, describeNoise, parseSettings, planQuiet } from './quiet.js';
import { script, withVariables } from './ssh/scripts.js';

// These tests run the runner's scripts on a folder that mimics /proc and /sys. The host is never tuned.
const cpu = 'sys/devices/system/cpu';

/** Twenty cores of two threads, so that a mask has two groups. */
function server() {
  const files = {
    'proc/sys/kernel/randomize_va_space': '2',
    'proc/irq/default_smp_affinity': 'ff,ffffffff',
    'proc/irq/9/smp_affinity': 'ff,ffffffff',
    'proc/irq/39/smp_affinity': '00,00000002',
    'proc/irq/120/smp_affinity': '80,00000000',
    'proc/irq/121/smp_affinity': '00,00080004',
    [`${cpu}/online`]: '0-39',
    [`${cpu}/isolated`]: '39',
    [`${cpu}/intel_pstate/no_turbo`]: '0',
  };
  for (let n = 0; n < 40; n++) {
    if (n > 0) files[`${cpu}/cpu${n}/online`] = '1';
    files[`${cpu}/cpu${n}/cpufreq/scaling_governor`] = n === 2 ? 'schedutil' : 'powersave';
    files[`${cpu}/cpu${n}/topology/thread_siblings_list`] = `${n % 20},${(n % 20) + 20}`;
  }
  return files;
}

function machine(t, files) {
  const top = folderWith(t, Object.fromEntries(Object.entries(files).map(([path, value]) => [path, `${value}\n`])));
  const state = folderWith(t);
  const start = (text, options = {}) => {
    const variables = { top, state, work: state, token: 'token', seconds: options.seconds };
    const whole = withVariables(variables, script('settings'), script('tidy'), text);
    return execa(findBusybox(), ['sh', '-c', whole], { input: options.input, reject: false });
  };
  const show = async () => parseSettings((await start('show_settings')).stdout);
  async function tune(...asked) {
    const plan = planQuiet(await show(), ...asked);
    const input = plan.goals.flatMap(({ changes }) => changes.map((change) => `${change.join(' ')}\n`)).join('');
    await start('change_settings', { input });
    return plan;
  }
  const content = () =>
    Object.fromEntries(
      readdirSync(top, { recursive: true })
        .filter((path) => statSync(join(top, path)).isFile())
        .map((path) => [path, readFileSync(join(top, path), 'utf8').trim()]),
    );
  return { top, start, show, tune, content };
}

const held = (quiet) => Object.fromEntries(quiet.map(({ name, held }) => [name, held]));

t.test('a server is made quiet, and put back exactly', async (t) => {
  const { start, show, tune, content } = machine(t, server());
  const plan = await tune(1);
  t.equal(plan.cpu, 39);
  const governors = Array.from({ length: 40 }, (_, n) => n)
    .filter((n) => n !== 19)
    .map((n) => [`${cpu}/cpu${n}/cpufreq/scaling_governor`, 'performance']);
  t.strictSame(content(), {
    ...server(),
    ...Object.fromEntries(governors),
    'proc/sys/kernel/randomize_va_space': '0',
    'proc/irq/default_smp_affinity': '7f,fff7ffff',
    'proc/irq/9/smp_affinity': '7f,fff7ffff',
    'proc/irq/120/smp_affinity': '7f,fff7ffff',
    'proc/irq/121/smp_affinity': '4',
    [`${cpu}/intel_pstate/no_turbo`]: '1',
    [`${cpu}/cpu19/online`]: '0',
  });
  const quiet = assessQuiet(plan, await show());
  t.equal(describeNoise(quiet), undefined);
  t.strictSame(Object.keys(held(quiet)), ['aslr', 'turbo', 'governor', 'isolation', 'interrupts', 'sibling']);
  t.equal((await start('restore_settings')).stdout, '');
  t.strictSame(content(), server());
});

t.test('without intel_pstate, turbo is cpufreq/boost; a chosen CPU that is not isolated is reported', async (t) => {
  const { [`${cpu}/intel_pstate/no_turbo`]: _, ...files } = server();
  const { show, tune, content } = machine(t, { ...files, [`${cpu}/cpufreq/boost`]: '1' });
  const plan = await tune(1, 5);
  t.match(content(), { [`${cpu}/cpufreq/boost`]: '0', [`${cpu}/cpu25/online`]: '0', [`${cpu}/cpu19/online`]: '1' });
  t.equal(describeNoise(assessQuiet(plan, await show())), 'isolation (the kernel was not booted with isolcpus=5)');
  await t.rejects(tune(1, 40), /"cpu" is 40, and it has 0-39 online/);
});

t.test('what does not take, or does not last, is reported from what is read back', async (t) => {
  const { top, show, tune } = machine(t, { ...server(), 'proc/irq/0/effective_affinity': '00,00000001' });
  const plan = await tune(1);
  const set = (path, value) => writeFileSync(join(top, path), `${value}\n`);
  // The timer's interrupt cannot be moved, and is delivered to CPU 0 all the same. A disk's queue is tied to its CPU.
  set('proc/irq/0/smp_affinity', 'ff,ffffffff');
  set('proc/irq/120/smp_affinity', '80,00000000');
  const before = await show();
  set(`${cpu}/cpu39/cpufreq/scaling_governor`, 'powersave');
  t.equal(
    describeNoise(assessQuiet(plan, before, await show())),
    `governor (it changed during the test: /${cpu}/cpu39/cpufreq/scaling_governor is powersave); ` +
      'interrupts (these still reach the core: 120)',
  );
});

t.test('a small virtual machine, and a test that needs several CPUs, keep their CPUs', async (t) => {
  const small = machine(t, { 'proc/sys/kernel/randomize_va_space': '2', [`${cpu}/online`]: '0' });
  t.equal(
    describeNoise(assessQuiet(await small.tune(1), await small.show())),
    'turbo (the kernel has no control for it); governor (the kernel has no cpufreq driver); ' +
      'isolation, interrupts, sibling (the machine has one core)',
  );
  const large = machine(t, server());
  const plan = await large.tune(2);
  t.equal(plan.cpu, undefined);
  t.equal(large.content()[`${cpu}/cpu19/online`], '1');
  t.match(held(assessQuiet(plan, await large.show())), { turbo: true, governor: true, sibling: false });
});

t.test('a setting that will not go back is named, and one that is gone is not', async (t) => {
  const { top, start, tune, content } = machine(t, server());
  await tune(1);
  rmSync(join(top, 'proc/irq/121'), { recursive: true });
  const turbo = join(top, cpu, 'intel_pstate/no_turbo');
  rmSync(turbo);
  symlinkSync('/dev/null', turbo);
  t.match((await start('restore_settings')).stdout, /^unrestored \S+no_turbo is +and was 0$/);
  t.equal(content()['proc/sys/kernel/randomize_va_space'], '2');
});

t.test('the lease daemon puts all back when the host', async (t) => {
  const ends = {
    'closes the link': { seconds: 600, end: (daemon) => daemon.stdin.end() },
    'falls silent': { seconds: 3, end() {} },
    'has it ended, as a shutdown does': { seconds: 600, end: (daemon) => daemon.kill('SIGTERM') },
  };
  for (const [name, { seconds, end }] of Object.entries(ends)) {
    const { start, tune, content } = machine(t, server());
    const daemon = start(script('keep'), { seconds });
    const heartbeat = setInterval(() => daemon.stdin.write('alive\n'), 100);
    await once(daemon.stdout, 'data');
    await tune(1);
    t.notSame(content(), server());
    clearInterval(heartbeat);
    end(daemon);
    await daemon;
    t.strictSame(content(), server(), name);
  }
});

t.test('the next lease daemon puts back what a killed one could not', async (t) => {
  const { start, tune, content } = machine(t, server());
  await tune(1);
  const daemon = start(script('keep'), { seconds: 600 });
  await once(daemon.stdout, 'data');
  t.strictSame(content(), server());
  daemon.stdin.end();
  await daemon;
});

t.test('masks are written in groups of 32 bits', async (t) => {
  for (const text of ['1', 'ffffffff', '1,00000000', 'f,00000000,00000001']) t.equal(formatMask(parseMask(text)), text);
});
