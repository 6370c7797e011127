// Runs one kernrig command under nested KVM, and prints its output when it has ended:
//   node dist/harness/testing/under-kvm.js run suites/mutex --jobs 1
import { cpSync, existsSync, mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { underNestedKvm } from './nested-kvm.js';

const args = process.argv.slice(2);
if (args.length === 0) {
  console.error('usage: under-kvm.js COMMAND [ARGUMENTS...]');
  process.exit(2);
}

const teardowns = [];
try {
  const [{ stdout, stderr, exitCode, out }] = await underNestedKvm({ teardown: (it) => teardowns.unshift(it) }, [
    { args },
  ]);
  console.error(stderr);
  console.log(stdout);
  if (existsSync(out)) {
    const kept = mkdtempSync(join(tmpdir(), 'kernrig-kvm-'));
    cpSync(out, kept, { recursive: true });
    console.error(`the results have been moved to ${kept}`);
  }
  process.exitCode = exitCode;
} finally {
  for (const teardown of teardowns) await teardown();
}
