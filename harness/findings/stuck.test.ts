import { readFileSync } from 'node:fs';
import t from 'tap';
import type { LogLine } from '../base/log-line.js';
import { parseConsole } from '../base/log-line.js';
import { packageFile } from '../base/package-files.js';
import { blockedReport, runningCpus, showsTimedSleep, spinningReport } from './stuck.js';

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

const alive = [0, 1].map((cpu) => ({ cpu, dead: false }));

/** The title of a hang. By default every CPU stays busy, and one that shows interrupts off keeps them off. */
function title(lines: LogLine[], own: number[] = [], facts = {}): string | undefined {
  const busy = [0, 1].map((cpu) => ({ cpu, dead: true }));
  return spinningReport(runningCpus(lines), { own, preempted: [], busy, ...facts })?.title;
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
    t.equal(title(lines), 'dead CPU in dead_write');
    t.equal(title(lines, task, { preempted: task }), 'endless loop in dead_write', 'a CPU that schedules is alive');
    t.equal(title(lines, task, { busy: alive }), 'endless loop in dead_write', 'and so is one that serves interrupts');
  });
}

t.test('a sleeper that waits for no lock is blocked, and a spinner with interrupts on is a loop', async (t) => {
  t.equal(blockedReport(log('7.3/blocked'))?.title, 'blocked task in blocked_write');
  t.equal(title(log('7.3/spin')), 'endless loop in spin_write');
});

/** Builds a CPU's NMI backtrace from its contexts, innermost first. Each is the flags, then the functions. */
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

t.test("the test's own task is blamed before another, and another only if it stays stuck", async (t) => {
  const printer = cpu(1, 16, [off, 'queued_spin_lock_slowpath', 'univ8250_console_device_lock']);
  t.equal(title(printer, [7], { busy: alive }), undefined);
  t.equal(title(printer, [], { busy: alive }), undefined);
  t.equal(title(printer, [7]), 'deadlock in univ8250_console_device_lock', 'its CPU was dead at every look');

  const worker = cpu(1, 16, [on, 'usual_work [m]']);
  t.equal(title(worker, [7], { busy: [] }), undefined);
  t.equal(title([...worker, ...cpu(0, 7, [on, 'pipe_write'])], [7]), 'endless loop in pipe_write');
  const waiter = cpu(0, 7, [on, 'queued_spin_lock_slowpath', 'take [m]']);
  t.equal(title([...worker, ...waiter], [7], { busy: [] }), 'deadlock in take');
  t.equal(title([...worker, ...waiter], [7]), 'endless loop in usual_work', 'it holds what the test waits for');
});

/** Builds SysRq-w's output for one task. */
function sleeper(tid: number, ...functions: string[]): LogLine[] {
  const frames = functions.map((name) => ` ${name.replace(/\w+/, '$&+0x1/0x9')}`);
  return [`task:sh state:D stack:0 pid:${tid}`, ...frames, ' </TASK>'].map((text) => ({ time: 0, level: 6, text }));
}

t.test('another sleeper is blamed only if it was at the same place before', async (t) => {
  const own = sleeper(7, 'wait_for_completion', '__flush_work', 'stop [m]');
  const both = [...own, ...sleeper(16, '__mutex_lock', 'worker [m]')];
  t.equal(blockedReport(both, [7], own)?.title, 'blocked task in stop');
  t.equal(blockedReport(both, [7], both)?.title, 'deadlock in worker');
});

t.test('a sleep that a timer will end is told from one that nothing will', async (t) => {
  t.ok(showsTimedSleep(sleeper(7, 'schedule_timeout', 'msleep', 'reset [m]'), [7]));
  t.ok(showsTimedSleep(sleeper(7, 'schedule_timeout', '? __pfx_process_timeout', 'reset [m]'), [7]));
  t.notOk(showsTimedSleep(sleeper(16, 'schedule_timeout', 'msleep', 'kernels_own'), [7]));
  t.notOk(showsTimedSleep(log('7.3/blocked'), []));
});

t.test('spinning on a lock is a deadlock', async (t) => {
  t.equal(title(cpu(0, 7, [off, 'queued_spin_lock_slowpath', 'twice [m]'])), 'deadlock in twice');
});

t.test('a kernel that is only busy does not hang', async (t) => {
  t.equal(title(cpu(0, 0, [on, 'default_idle', 'do_idle'])), undefined);
  const tick = cpu(0, 0, [off, 'lapic_next_event', 'hrtimer_interrupt'], [on, 'default_idle', 'do_idle']);
  t.equal(title(tick, [], { busy: alive }), undefined);
  t.equal(title(cpu(0, 1, [on, 'seq_printf', 'proc_pid_status'])), undefined);
  t.equal(title(cpu(0, 7, [on, 'zap_pte_range', 'do_exit']), [7]), undefined);
  t.equal(
    title(cpu(0, 7, [on, 'pipe_write']), [7]),
    'endless loop in pipe_write',
    'unless the task outlived SIGKILL there',
  );
});
