import { readFileSync } from 'node:fs';
import t from 'tap';
import { packageFile } from '../package-files.js';
import type { LogLine } from './finding.js';
import { parseConsole } from './log.js';
import { blockedReport, runningCpus, spinningReport } from './stuck.js';

const log = (name: string): LogLine[] =>
  parseConsole(readFileSync(packageFile('harness', 'findings', 'fixtures', `${name}.log`), 'utf8'));

/** The task whose stack has this function. */
function taskIn(lines: LogLine[], name: string): number {
  const above = lines.slice(
    0,
    lines.findIndex(({ text }) => text.includes(`${name}+0x`)),
  );
  return Number(above.flatMap(({ text }) => / (?:pid|PID): *(\d+)/.exec(text)?.[1] ?? []).at(-1));
}

for (const version of ['6.1', '6.12', '7.3']) {
  t.test(`a deadlock on Linux ${version}`, async (t) => {
    const lines = log(`${version}/deadlock`);
    const report = blockedReport(lines, [taskIn(lines, 'deadlock_write')]);
    t.equal(report?.title, 'deadlock in deadlock_write');
    t.match(report?.text, /deadlock_write.*partner_work/s, 'both sides are shown');
    t.equal(
      blockedReport(lines)?.title,
      'deadlock in deadlock_write',
      'the same side, when the agent could not name it',
    );
    t.equal(blockedReport(lines, [1]), undefined, "another task's stack explains nothing");
  });

  t.test(`a dead CPU on Linux ${version}`, async (t) => {
    const lines = log(`${version}/dead`);
    const task = [taskIn(lines, 'dead_write')];
    t.equal(spinningReport(runningCpus(lines), [], [])?.title, 'dead CPU in dead_write');
    t.equal(
      spinningReport(runningCpus(lines), task, task)?.title,
      'endless loop in dead_write',
      'a CPU that schedules is alive',
    );
  });
}

t.test('a sleeper that waits for no lock is blocked, and a spinner with interrupts on is a loop', async (t) => {
  t.equal(blockedReport(log('7.3/blocked'))?.title, 'blocked task in blocked_write');
  t.equal(spinningReport(runningCpus(log('7.3/spin')), [], [])?.title, 'endless loop in spin_write');
});

/** One CPU's answer to an NMI, from its contexts, innermost first: the flags, then the functions. */
function cpu(number: number, tid: number, ...contexts: [string, ...string[]][]): LogLine[] {
  const frame = (name: string): string => name.replace(/^\w+/, '$&+0x1/0x9');
  const stacks = contexts.flatMap(([flags, top = '', ...rest]) => [
    `RIP: 0010:${frame(top)}`,
    `RSP: 0018:ffffc90000003f00 EFLAGS: ${flags}`,
    ...rest.map((name) => ` ${frame(name)}`),
  ]);
  return [`CPU: ${number} PID: ${tid} Comm: sh Not tainted`, ...stacks, ' </TASK>'].map((text) => ({
    time: 0,
    level: 4,
    caller: `C${number}`,
    text,
  }));
}
const [on, off] = ['00000246', '00000046'];
const title = (lines: LogLine[], tids: number[] = []): string | undefined =>
  spinningReport(runningCpus(lines), tids, [])?.title;

t.test('an interrupt that passes does not make a CPU dead', async (t) => {
  t.equal(
    title(cpu(0, 7, [off, 'ktime_get', 'hrtimer_interrupt'], [on, 'poll_ready [m]'])),
    'endless loop in poll_ready',
  );
});

t.test('a CPU that waits for a dead one is not blamed', async (t) => {
  const waiter = cpu(0, 7, [on, 'smp_call_function_many_cond', 'flush [m]']);
  t.equal(title([...waiter, ...cpu(1, 8, [off, 'poll_ready [m]'])], [7]), 'dead CPU in poll_ready');
});

t.test('spinning on a lock is a deadlock', async (t) => {
  t.equal(title(cpu(0, 7, [off, 'queued_spin_lock_slowpath', 'twice [m]'])), 'deadlock in twice');
});

t.test('a kernel that is only busy does not hang', async (t) => {
  t.equal(title(cpu(0, 0, [on, 'default_idle', 'do_idle'])), undefined);
  t.equal(title(cpu(0, 0, [off, 'lapic_next_event', 'hrtimer_interrupt'], [on, 'default_idle', 'do_idle'])), undefined);
  t.equal(title(cpu(0, 1, [on, 'seq_printf', 'proc_pid_status'])), undefined);
  t.equal(title(cpu(0, 7, [on, 'zap_pte_range', 'do_exit']), [7]), undefined);
  t.equal(
    title(cpu(0, 7, [on, 'pipe_write']), [7]),
    'endless loop in pipe_write',
    'unless the task outlived SIGKILL there',
  );
});
