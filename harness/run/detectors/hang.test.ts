import t from 'tap';
import { packageFile } from '../../base/package-files.js';
import { assertPassed, runSuite } from '../../testing/cli.js';

/** Keeps every CPU busy with a thread that SIGKILL does not reach, and that has no module in its stack. */
const files = {
  'crowd/Kbuild': 'obj-m := crowd.o',
  'crowd/crowd.c': `#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/module.h>

static int __init crowd_init(void)
{
\tint cpu;

\tfor_each_online_cpu(cpu)
\t\tkthread_run_on_cpu((void *)__delay, (void *)LONG_MAX, cpu, "crowd/%u");
\treturn 0;
}
module_init(crowd_init);
MODULE_DESCRIPTION("test");
MODULE_LICENSE("GPL");
`,
};

for (const cpus of [1, 2])
  t.test(`a loop is found though it is off its CPU half the time, with ${cpus} of them`, async (t) => {
    const suite = `modules: [{ path: ${packageFile('kmod/faults')}, load: false }, { path: ./crowd, load: false }]
vm: { cpus: ${cpus} }
tests:
  - name: round $round
    for: { round: [1, 2, 3, 4] }
    steps:
      - load: fault_hang
      - open: { path: /dev/fault-spin, as: dev }
      - load: crowd
      - { write: { fd: dev, data: x }, timeout: 1s }
    findings:
      expect: [{ kind: hang, matches: "^endless loop:", file: fault_hang.c, source: READ_ONCE(ready) }]
`;
    assertPassed(t, await runSuite(t, suite, { files }));
  });

t.test('a sleep that a timer ends is slow and no hang, though it outlives SIGKILL', async (t) => {
  const files = {
    'nap/Kbuild': 'obj-m := nap.o',
    'nap/nap.c': `#include <linux/delay.h>
#include <linux/module.h>
#include <linux/wait.h>

static DECLARE_WAIT_QUEUE_HEAD(never);

static int nap(const char *how, const struct kernel_param *param)
{
\tif (sysfs_streq(how, "msleep"))
\t\tmsleep(4000);
\telse
\t\twait_event_timeout(never, false, 4 * HZ);
\treturn 0;
}
module_param_call(how, nap, NULL, NULL, 0200);
MODULE_DESCRIPTION("test");
MODULE_LICENSE("GPL");
`,
  };
  const suite = `profile: preempt
modules: [./nap]
tests:
  - name: $how
    for: { how: [msleep, wait] }
    steps:
      - open: { path: /sys/module/nap/parameters/how, flags: wronly, as: how }
      - { write: { fd: how, data: $how }, timeout: 500ms }
`;
  const { results } = await runSuite(t, suite, { files });
  t.equal(results.tests.length, 2);
  for (const { name, status, findings } of results.tests) t.strictSame([status, findings], ['fail', []], name);
});
