import t from 'tap';
import { until } from '../testing/cli.js';
import { cpuTimes, starvedShare } from './load.js';
import { spawnTethered } from './subprocess.js';

t.test('a process that shares its CPU both runs and waits', async (t) => {
  const spin = 'while :; do :; done';
  const line = `taskset -pc "$(cut -d' ' -f39 /proc/$$/stat)" $$; (${spin}) & ${spin}`;
  const group = spawnTethered('sh', ['-c', line]);
  t.teardown(() => group.kill());
  await until(() => cpuTimes(group.pid).ranMs > 100);
  t.ok(cpuTimes(group.pid).waitedMs > 0);
});

t.test('only long waits count as starving', async (t) => {
  t.equal(starvedShare({ ranMs: 6000, waitedMs: 54_000 }, 60_000), 0.1);
  t.equal(starvedShare({ ranMs: 30_000, waitedMs: 90_000 }, 60_000), undefined, 'a guest that spins on a busy host');
  t.equal(starvedShare({ ranMs: 500, waitedMs: 5000 }, 60_000), undefined, 'a guest that sleeps');
  t.equal(starvedShare(cpuTimes(undefined), 60_000), undefined, 'a host that keeps no count');
});
