import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { packageFile } from '../../base/package-files.js';
import { findProgram } from '../../host/tools.js';
import { folderWith, runSuite } from '../../testing/cli.js';
import { findCalls, readSymbolTable, resolveAddresses } from './binutils.js';

t.test('a file that a tool cannot read is an error, and no empty answer', async (t) => {
  const file = packageFile('README.md');
  await t.rejects(readSymbolTable(file), { message: /^(readelf|addr2line) failed on README.md: / });
  await t.rejects(findCalls(file, 'kfree'), { message: /^(readelf|addr2line) failed on README.md: / });
  await t.rejects(resolveAddresses(file, [0n]), { message: /^(readelf|addr2line) failed on README.md: / });
});

t.test('a finding stands without addr2line, and says that it has no place', async (t) => {
  const bin = folderWith(t, { addr2line: `#!/bin/sh\nexec ${findProgram('addr2line')} --target=none "$@"\n` });
  chmodSync(join(bin, 'addr2line'), 0o755);
  const suite = `profile: preempt
modules: [{ path: ${packageFile('kmod/faults')}, load: false }]
tests:
  - name: with a stack
    steps: [load: fault_crash, run: echo >/dev/fault-dump]
  - name: without one
    steps:
      - load: fault_memory
      - open: { path: /dev/fault-overrun, as: dev }
      - read: { fd: dev, count: 4 }
`;
  const run = await runSuite(t, suite, { env: { PATH: `${bin}:${process.env.PATH}` } });
  for (const name of ['with a stack', 'without one'])
    t.match(
      run.named(name),
      { status: 'fail', findings: [{ file: undefined, unplaced: /^addr2line failed on / }] },
      name,
    );
  t.match(run.stdout, 'it could not be placed: addr2line failed');
});
