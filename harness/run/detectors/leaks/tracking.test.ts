import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { placesOf, runLitter } from '../../../testing/litter.js';

t.test('with no key, what outlives a module fails its test on a line of the module', async (t) => {
  const looks = 'cat /proc/litter; ls -l /sys/kernel/litter /sys/kernel/debug/litter; mknod /dev/own c 1 3';
  const run = await runLitter(t, [
    ['memory', 'memory'],
    ['nodes', 'nodes', { afterwards: 'mknod /dev/own c 1 3' }],
    ['callbacks', 'callbacks attribute'],
    ['tasks', 'thread running'],
    ['pending', 'pending'],
    ['tidy', 'memory nodes callbacks attribute thread running pending kobject', { tidy: 1, afterwards: looks }],
    ['cached', 'nodes', { tidy: 1, afterwards: 'echo 0 >/proc/sys/vm/vfs_cache_pressure; cat /proc/litter' }],
    ['freed', 'freed', { tidy: 1, afterwards: 'cat /sys/kernel/debug/litter/freed' }],
    ['flood', 'freed', { afterwards: 'while :; do read number </sys/kernel/debug/litter/freed; done' }],
    ['not wanted', 'memory callbacks', { leaks: 'off', leftovers: false }],
  ]);
  const leaks = ['alloc_percpu', 'cdev_alloc', 'kasprintf', 'kfifo_alloc', 'kmem_cache_create', 'kstrdup'];
  const leftovers = (...calls) => calls.map((call) => `leftover: ${call}`);
  const expected = {
    memory: leaks.map((call) => `leak: ${call}`),
    nodes: leftovers('alloc_chrdev_region', 'debugfs_create_dir', 'kobject_create_and_add', 'proc_create_single'),
    callbacks: leftovers(
      'atomic_notifier_chain_register',
      'device_create_file',
      'register_reboot_notifier',
      'request_irq',
      'request_region',
    ),
    freed: ['kasan: kfree'],
    tasks: leftovers('kthread_run', 'wait_for_completion'),
  };
  for (const [name, places] of Object.entries(expected)) {
    t.equal(run.named(name).status, 'fail', name);
    t.strictSame(placesOf(run.named(name)), places, name);
  }
  t.match(run.named('nodes').message, '/sys/kernel/litter outlives its module');
  t.notMatch(run.named('nodes').message, '/dev/own', "a node that a step made is not the module's");
  t.match(run.named('pending').findings[0], { kind: 'debug-objects', title: /in much_later/, file: 'litter.c' });

  const tidy = run.named('tidy');
  t.match(tidy, { status: 'pass', notes: { length: 0 } }, 'a module that tidies up passes', { why: tidy.message });
  t.ok(tidy.detectors.includes('leftover'));
  t.notMatch(readFileSync(join(run.out, tidy.log), 'utf8'), 'under kmemleak', 'and needs no scan');
  t.match(run.named('flood'), { status: 'fail', message: 'ended the test after 50 KASAN reports' });
  t.equal(run.named('cached').status, 'pass', 'a dentry that drop_caches spares is no leftover');
  t.equal(run.named('not wanted').status, 'pass');
  t.notOk(run.named('not wanted').detectors.includes('leftover'));
});
