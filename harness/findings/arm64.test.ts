import { readFileSync } from 'node:fs';
import t from 'tap';
import { parseConsole } from '../base/log-line.js';
import { packageFile } from '../base/package-files.js';
import { parseReports } from './parse.js';

// What kmod/faults made Debian's 6.12 for arm64 print. It has no caller ids, so the logs are not among the fixtures.
const reports = (name) =>
  parseReports(parseConsole(readFileSync(packageFile('harness/testing/arm64-logs', `${name}.log`), 'utf8')));

t.test("arm64's reports are read", async (t) => {
  for (const [name, heading] of Object.entries({
    oops: 'oops | oops: NULL pointer dereference in oops_write',
    wild: 'oops | oops: page fault in wild_write',
    bug: 'bug | kernel BUG in bug_write',
    warning: 'warning | WARNING in warning_write',
    panic: 'panic | panic: cannot store N bytes in panic_write',
    timer: 'warning | WARNING in expire',
  }))
    t.strictSame(
      reports(name).map(({ kind, title }) => `${kind} | ${title}`),
      [heading],
    );
  t.equal(
    reports('timer')[0].frames.at(-1).symbol,
    'el1h_64_irq_handler',
    'the task that an interrupt stopped is left out',
  );
});
