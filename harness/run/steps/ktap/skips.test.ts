import t from 'tap';
import { describePartlySkipped, skipReason } from './skips.js';

const reasons = {
  'SKIP: Need root privileges': 'Need root privileges',
  './sysctl.sh: You need perl installed\n': './sysctl.sh: You need perl installed',
  'module test_sysctl not found [SKIP]\nYou must set it': 'module test_sysctl not found',
  "'nettest' command not found; skipping tests": "'nettest' command not found; skipping tests",
  'no such device\n\x1b[33m[SKIP]\x1b[0m': 'no such device',
  'skip all tests: must be run as root': 'skip all tests: must be run as root',
  'TAP version 13\n1..0 # SKIP needs bash': 'needs bash',
  '1..3\nok 1 # SKIP no rtc\n# Totals: pass:0 fail:0 xfail:0 xpass:0 skip:1 error:0': 'no rtc',
  '': 'it printed no reason',
};

t.test("the reason for a skip is found in a selftest's output", async (t) => {
  for (const [output, reason] of Object.entries(reasons)) t.equal(skipReason(output.split('\n')), reason);
});

t.test('a script that passes after skipping some of its parts is noted', async (t) => {
  const noted = (...lines) => describePartlySkipped(new Map([['net:a.sh', lines]]));
  t.strictSame(noted('SKIP: ip is too old', 'TEST: one [ OK ]', 'TEST: two    [SKIP]'), [
    'net:a.sh skipped a part: ip is too old (the log has 1 more such line)',
  ]);
  t.strictSame(noted('ok 1 # SKIP is a case already', 'PASS: 3 SKIP: 0', 'test_skip_header'), []);
});
