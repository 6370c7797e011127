import t from 'tap';
import { skipReason } from './sources.js';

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
