import { existsSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { assertFailures, assertPassed, folderWith, runPaths } from '../harness/testing/cli.js';
import { loopbackServer, needsSandbox } from '../harness/testing/sandbox.js';

// These build real modules with Kbuild. harness/build/toolchain/host-tools.test.ts tries each limit on a tiny tree.

const source = '#include <linux/module.h>\n#include "license.h"\nMODULE_DESCRIPTION("test");\n';

/** Each way for a module's folder to run a command, which here makes license.h. */
const ways = {
  'a rule for a file': (command) => ({
    Kbuild: `obj-m := mine.o\n$(obj)/mine.o: $(obj)/license.h\n$(obj)/license.h:\n\t${command} > $@\n`,
  }),
  '$(shell)': (command) => ({ Kbuild: `obj-m := mine.o\n$(shell ${command} > $(M)/license.h)\n` }),
  PRE_BUILD: (command) => ({
    Kbuild: 'obj-m := mine.o\n',
    'dkms.conf': 'BUILT_MODULE_NAME[0]=mine\nPRE_BUILD=prepare.sh\n',
    'prepare.sh': `#!/bin/sh\n${command} > license.h\n`,
  }),
};

for (const [way, filesFor] of Object.entries(ways)) {
  t.test(`${way} reaches neither the network nor the user's files without --unconfined`, needsSandbox(), async (t) => {
    const server = await loopbackServer(t, 'MODULE_LICENSE("GPL");');
    const planted = join(folderWith(t), 'planted');
    const cwd = folderWith(t, {
      ...filesFor(`touch ${planted}; ${server.fetch}`),
      'mine.c': source,
      'suite.yaml': 'modules: [.]\ntests: [{ name: loads, steps: [run: test -d /sys/module/mine] }]',
    });
    const confined = await runPaths(t, ['suite.yaml'], [], { cwd });
    assertFailures(t, confined, {
      loads: /\nhint: the build runs in a sandbox, which has no network; .* --unconfined/,
    });
    t.strictSame([server.requests, existsSync(planted)], [0, false]);

    assertPassed(t, await runPaths(t, ['suite.yaml'], ['--unconfined'], { cwd }));
    t.strictSame([server.requests > 0, existsSync(planted)], [true, true]);
  });
}
