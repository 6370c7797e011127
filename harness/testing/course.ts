import { chmodSync, cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { assertFailures, folderWith, greeter, writeFiles } from './cli.js';

const course = {
  Makefile: `obj-m := greeter-test.o
greeter-test-y := greeter.o
KDIR := /lib/modules/$(shell uname -r)/build
PWD := $(shell pwd)

all:
\t$(MAKE) -C $(KDIR) M=$(PWD) modules
clean:
\t$(MAKE) -C $(KDIR) M=$(PWD) clean
check: all
\tsudo rmmod greeter_test || true
\tsudo insmod greeter-test.ko whom=class
\tscripts/collect.sh >out
\tsudo rmmod greeter_test
\tscripts/verify.py
`,
  'scripts/collect.sh':
    '#!/usr/bin/env bash\ndeclare -u whom=$(</sys/module/greeter_test/parameters/whom)\necho "$whom"\n',
  'scripts/verify.py': "#!/usr/bin/env python3\nassert open('out').read() == 'CLASS\\n'\nprint('Passed [-]')\n",
};

/** Creates a module's folder whose `make check` uses sudo, insmod, bash and python3. */
export function courseFolder(t) {
  const cwd = folderWith(t);
  cpSync(greeter, cwd, { recursive: true });
  writeFiles(cwd, course);
  for (const name of readdirSync(join(cwd, 'scripts'))) chmodSync(join(cwd, 'scripts', name), 0o755);
  return cwd;
}

export const listing = (folder) =>
  readdirSync(folder, { recursive: true })
    .filter((path) => !path.startsWith('.kernrig'))
    .sort();

/** Tests that show whether kernrig's own checks work in a userland. */
export const detectors = `
  - name: crash
    steps: [run: "bash -c 'kill -SEGV $$' | cat"]
  - name: stray
    steps: [{ run: echo 1 >/dev/absent, user: root }]
  - name: hang
    steps: [{ run: sleep 600, timeout: 30s }]
`;

export function assertDetected(t, run) {
  t.equal(run.named('passes').status, 'pass', 'every step holds', { why: run.named('passes').message });
  assertFailures(t, run, {
    crash: /bash crashed with SIGSEGV/,
    stray: /absent is a plain file/,
    hang: /timed out.*sleep/s,
  });
  t.equal(readFileSync(join(run.out, run.named('passes').collected[0]), 'utf8'), 'CLASS\n');
}
