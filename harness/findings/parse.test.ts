import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import t from 'tap';
import type { LogLine } from '../base/log-line.js';
import { parseConsole } from '../base/log-line.js';
import { packageFile } from '../base/package-files.js';
import { matchableText, parseReports, startsFatalReport } from './parse.js';
import { silencedDetectors } from './silenced.js';

// A fixture is a real console log. It starts with one `KIND | TITLE` line for each report, or `none`, and an empty
// line.
const folder = packageFile('harness', 'findings', 'fixtures');
const fixtures = readdirSync(folder, { recursive: true, encoding: 'utf8' })
  .filter((name) => name.endsWith('.log'))
  .sort()
  .map((name) => {
    const text = readFileSync(join(folder, name), 'utf8');
    const head = text.slice(0, text.indexOf('\n\n'));
    return {
      name,
      expected: head === 'none' ? [] : head.split('\n'),
      // A distribution's kernel prints no caller ids, which the tests below need to interleave logs.
      lines: parseConsole(text.slice(head.length + 2)).map((line) => ({ caller: 'T1', ...line })),
    };
  });
const fixture = (name: string): LogLine[] =>
  fixtures.find((each) => each.name === `${name}.log`)?.lines ?? t.bailout(`no ${name}`) ?? [];
const anyFixture = fc.constantFrom(...fixtures);

const headings = (lines: LogLine[]): string[] => parseReports(lines).map(({ kind, title }) => `${kind} | ${title}`);
const said = (...texts: string[]): LogLine[] => texts.map((text) => ({ time: 0, level: 4, caller: 'T9', text }));
const anonymous = (lines: LogLine[]): LogLine[] => lines.map(({ caller: _, ...line }) => line);
const same = (a: unknown, b: unknown): boolean => JSON.stringify(a) === JSON.stringify(b);

/** Shuffles two logs into one, keeping the order within each. */
function merge(a: LogLine[], b: LogLine[], choices: Iterator<boolean>): LogLine[] {
  const [left, right] = [[...a], [...b]];
  const merged: LogLine[] = [];
  while (left.length > 0 && right.length > 0) merged.push((choices.next().value ? left : right).shift() as LogLine);
  return [...merged, ...left, ...right];
}

function holds<T>(name: string, property: fc.IProperty<T>): void {
  t.test(name, async (t) => t.doesNotThrow(() => fc.assert(property, { seed: 3, numRuns: 500, endOnFailure: true })));
}

const coins = fc.infiniteStream(fc.boolean());
const chatter = fc.oneof(
  fc.string().map((text) => `tally: ${text}`),
  fc.constantFrom(
    'tally: BUG: KASAN: slab-out-of-bounds in tally_write+0x1/0x2',
    'tally: Kernel panic - not syncing: no',
    'DEBUG: no bug here',
    'WARNING: Unprivileged eBPF is enabled',
    'tally: loading out-of-tree module taints kernel.',
    'hrtimer: interrupt took 4161000 ns',
    'INFO: NMI handler (nmi_cpu_backtrace_handler) took too long to run: 29.866 msecs',
    'client[61]: segfault at 0 ip 0000000000401615 sp 00007ffc8a3c0 error 6 in client[401000+78000]',
    'traps: client[61] general protection fault ip:401615 sp:7ffc8a3c0 error:0 in client[401000+78000]',
    'rcu: Preemptible hierarchical RCU implementation.',
    'Kernel command line: oops=panic panic=-1',
    'kmemleak: Kernel memory leak detector disabled',
    'NOHZ tick-stop error: local softirq work is pending, handler #40!!!',
    'tally: dma_pool_destroy is not busy',
  ),
);
const noise = fc.array(
  chatter.map((text): LogLine => ({ time: 0, level: 6, caller: 'T99999', text })),
  { maxLength: 80, size: 'max' },
);

t.test('each captured log gives the reports that head it', async (t) => {
  t.ok(fixtures.length > 0);
  for (const { name, expected, lines } of fixtures) {
    t.strictSame(headings(lines), expected, name);
    t.strictSame(headings(anonymous(lines)), expected, `${name}, without caller ids`);
    t.equal(
      lines.some(startsFatalReport),
      parseReports(lines).some(({ fatal }) => fatal) || lines.some(({ text }) => text.startsWith('Kernel panic')),
      `${name} is known to be fatal as it is printed`,
    );
  }
});

t.test('no title holds an address, an offset or a pid', async (t) => {
  for (const title of new Set(fixtures.flatMap(({ expected }) => expected)))
    t.notMatch(title, /0x|\b[1-9]\d*\b/, title);
});

holds(
  'noise is no finding',
  fc.property(noise, (lines) => parseReports(lines).length === 0),
);

holds(
  'the lines of other callers change no report',
  fc.property(anyFixture, noise, coins, ({ lines }, others, choices) => {
    const read = (log: LogLine[]): unknown => parseReports(log).map(({ title, text, fatal }) => [title, text, fatal]);
    return same(read(merge(lines, others, choices)), read(lines));
  }),
);

holds(
  'without caller ids, noise neither hides a report nor makes one up',
  fc.property(anyFixture, noise, coins, ({ lines }, others, choices) => {
    const kinds = (log: LogLine[]): string[] => parseReports(log).map(({ kind }) => kind);
    return same(kinds(anonymous(merge(lines, others, choices))), kinds(lines));
  }),
);

holds(
  'two reports that are printed at once are both found',
  fc.property(anyFixture, anyFixture, coins, (a, b, choices) => {
    // The kernel lets only one CPU at a time ask the others for their stacks.
    fc.pre(![a, b].every(({ lines }) => lines.some(({ text }) => text.startsWith('NMI backtrace'))));
    const others = b.lines.map((line) => ({ ...line, caller: `${line.caller}000` }));
    return same(headings(merge(a.lines, others, choices)).sort(), [...a.expected, ...b.expected].sort());
  }),
);

holds(
  'split lines are put together',
  fc.property(anyFixture, fc.infiniteStream(fc.nat(200)), ({ lines, expected }, cuts) => {
    const split = lines.flatMap((line) => {
      const cut = cuts.next().value as number;
      if (cut === 0 || cut >= line.text.length) return [line];
      const between = { ...line, caller: 'T99999', text: 'tally: hello' };
      return [
        { ...line, text: line.text.slice(0, cut) },
        between,
        { ...line, text: line.text.slice(cut), continued: true },
      ];
    });
    return same(headings(split), expected);
  }),
);

t.test('a log that ends within a report still gives it, and no other', async (t) => {
  for (const { name, lines } of fixtures) {
    const starts = parseReports(lines).map(({ index }) => index);
    const wrong = [...lines.keys()].filter((length) => {
      const found = parseReports(lines.slice(0, length)).length;
      // A separator or an explanation may come before the line that identifies the report.
      return (
        found < starts.filter((start) => start + 2 < length).length ||
        found > starts.filter((start) => start < length).length
      );
    });
    t.strictSame(wrong, [], name);
  }
});

holds(
  'lines in any order, cut anywhere, never throw',
  fc.property(
    fc.array(fc.tuple(fc.constantFrom(...fixtures.flatMap(({ lines }) => lines)), fc.nat(300)), {
      maxLength: 300,
      size: 'max',
    }),
    (picks) =>
      parseReports(picks.map(([line, length]) => ({ ...line, text: line.text.slice(0, length) }))).every(
        ({ title }) => title !== '',
      ),
  ),
);

t.test('reports that no module of kmod/faults causes, from their first lines', async (t) => {
  const cut = '------------[ cut here ]------------';
  const warn = 'WARNING: CPU: 0 PID: 7 at lib/x.c:1 check+0x1/0x2';
  const cases: [string[], string][] = [
    [['watchdog: CPU1: Watchdog detected hard LOCKUP on cpu 1'], 'stall | hard lockup'],
    [['BUG: workqueue lockup - pool cpus=0 node=0 flags=0x0 nice=0 stuck for 31s!'], 'stall | workqueue lockup'],
    [['rcu: INFO: rcu_preempt detected expedited stalls on CPUs/tasks: { 1-.... } 21 jiffies'], 'stall | RCU stall'],
    [['BUG: spinlock bad magic on CPU#0, sh/61'], 'lockdep | lockdep: spinlock bad magic'],
    [['WARNING: inconsistent lock state'], 'lockdep | lockdep: inconsistent lock state'],
    [['WARNING: possible recursive locking detected'], 'lockdep | lockdep: possible recursive locking'],
    [
      ['WARNING: SOFTIRQ-safe -> SOFTIRQ-unsafe lock order detected'],
      'lockdep | lockdep: SOFTIRQ-safe -> SOFTIRQ-unsafe lock order',
    ],
    [['[ BUG: Invalid wait context ]'], 'lockdep | lockdep: Invalid wait context'],
    [['WARNING: sh/61 still has locks held!'], 'lockdep | lockdep: exit with a lock held'],
    [
      [cut, 'DEBUG_LOCKS_WARN_ON(lock->magic != lock)', warn],
      'lockdep | lockdep: DEBUG_LOCKS_WARN_ON(lock->magic != lock)',
    ],
    [
      [
        'ODEBUG: free active (active state 0) object: ffffffffa03ed280 object type: timer_list hint: 0xffffffffa040201d',
        'WARNING: lib/debugobjects.c:629 at debug_print_object+0x10e/0x133, CPU#1: init/40',
      ],
      'debug-objects | ODEBUG: free of active timer_list in unloaded code',
    ],
    [[cut, 'BUG: only the message of a WARN', warn], 'warning | WARNING in check'],
    [[cut, 'WARNING: [a > b] x.c:1 at check.cold+0x1/0x2 [m], CPU#0: sh/7'], 'warning | WARNING in check'],
    [[cut, '/m/x.c:69 module x func:f has 128 allocated at module unload', warn], 'leak | memory leak in f'],
    [
      ['sh invoked oom-killer: gfp_mask=0x140cca, order=0', 'Out of memory: Killed process 61 (dd) total-vm:1kB'],
      'oom | out of memory',
    ],
    [['BUG: KASAN: double-free in kfree+0x1/0x2'], 'kasan | KASAN: double-free'],
    [['BUG: KFENCE: use-after-free read in f+0x1/0x2', '', ' f+0x1/0x2'], 'bug | KFENCE: use-after-free read in f'],
    [['BUG kmalloc-64 (Not tainted): Poison overwritten'], 'bug | slab corruption: Poison overwritten'],
    [['BUG: Bad page state in process sh  pfn:01a2b'], 'bug | BUG: Bad page state'],
    [
      ['BUG: using smp_processor_id() in preemptible [00000000] code: sh/61'],
      'bug | BUG: using smp_processor_id() in preemptible code',
    ],
    [['BUG: something new at 0xffff8880 in sh/61'], 'bug | BUG: something new at N in TASK'],
    [['divide error: 0000 [#1] PREEMPT SMP'], 'oops | oops: divide error'],
    [
      ['BUG: TASK stack guard page was hit at 00000000a1 (stack is 1..2)', 'Oops: stack guard page: 0000 [#1] SMP'],
      'oops | oops: stack overflow',
    ],
    [
      ['Kernel panic - not syncing: Attempted to kill init! exitcode=0x0000000b'],
      'panic | panic: Attempted to kill init!',
    ],
    [['softirq: Attempt to kill tasklet from interrupt'], 'warning | tasklet killed from an interrupt'],
    [['note: sh[61] exited with preempt_count 1'], 'warning | task exited with preemption off'],
    [
      ['divide error: 0000 [#1]', '---[ end trace 0 ]---', 'note: sh[61] exited with irqs disabled'],
      'oops | oops: divide error',
    ],
    [
      ['unregister_netdevice: waiting for eth0 to become free. Usage count = 2'],
      'warning | network device still referenced at unregister',
    ],
    [['misc tally: dma_pool_destroy rings busy'], 'warning | DMA pool destroyed while in use'],
    [['(NULL device *): pool_block_err rings, dma 0x1000 already free'], 'warning | DMA pool block freed twice'],
    [['tally tally.0: Unbalanced pm_runtime_enable!'], 'warning | unbalanced pm_runtime_enable'],
    [
      [
        'BUG: workqueue leaked atomic, lock or RCU: kworker/0:1[9]',
        '     preempt=0x1 lock=0->0 RCU=0->0 workfn=flush [m]',
      ],
      'bug | BUG: workqueue leaked in flush',
    ],
    [[cut, warn, 'Kernel panic - not syncing: kernel: panic_on_warn set ...'], 'warning | WARNING in check'],
  ];
  for (const [texts, expected] of cases) t.strictSame(headings(said(...texts)), [expected], texts.at(-1));
});

t.test("a report keeps the kernel's explanation, and no more", async (t) => {
  const bug = ['------------[ cut here ]------------', 'kernel BUG at rust/helpers/bug.c:7!', '---[ end trace 0 ]---'];
  const stack = ['Call Trace:', ' <TASK>', ' poke+0x1/0x2 [m]', ' </TASK>'];
  const rule = '='.repeat(53);
  const cases: [string[], string][] = [
    [['rust_kernel: panicked at src/m.rs:12:5:', 'attempt to add with overflow', ...bug], 'bug | Rust panic in m.rs'],
    [
      [
        'CFI failure at call+0x1/0x2 (target: poke+0x0/0x2 [m]; expected type: 0x1)',
        'Oops: invalid opcode: 0000 [#1]',
        '---[ end trace 0 ]---',
      ],
      'oops | oops: CFI failure in poke',
    ],
    [
      ['unchecked MSR access error: RDMSR from 0x1 at rIP: 0xffffffffa0000001 (poke+0x1/0x2 [m])', ...stack],
      'warning | unchecked RDMSR in poke',
    ],
    [["sysfs: cannot create duplicate filename '/class/m'", ...stack], 'warning | stack dump in poke'],
    [
      ['vma ffff888001234000 start 1000 end 2000 mm ffff888001235000', 'prot 25 anon_vma 0', ...bug],
      'bug | kernel BUG',
    ],
    [
      [rule, 'BUG: KMSAN: uninit-value in poke+0x1/0x2 [m]', ' poke+0x1/0x2 [m]', rule],
      'bug | KMSAN: uninit-value in poke',
    ],
  ];
  for (const [texts, expected] of cases) {
    const own = said(...texts).map((line) => ({ ...line, time: 1 }));
    const log = [...said('m: before'), ...own, ...said('m: after')];
    t.strictSame([headings(log), parseReports(log)[0]?.text], [[expected], texts.join('\n')], expected);
  }
});

t.test('a report does not swallow the next one of its caller', async (t) => {
  const dump = fixture('7.3/dump').map((line) => ({ ...line, caller: 'T9' }));
  for (const { name, lines, expected } of fixtures) {
    if (lines.some(({ text }) => text.startsWith('Kernel panic'))) continue;
    const own = lines.map((line) => (line.caller?.startsWith('T') ? { ...line, caller: 'T9' } : line));
    t.strictSame(headings([...own, ...dump]), [...expected, 'warning | stack dump in dump_write'], name);
  }
  const silentFault = said(
    'FAULT_INJECTION: forcing a failure.',
    'name failslab, interval 1, probability 0, space 0, times 1',
  );
  t.strictSame(headings([...silentFault, ...dump]), ['warning | stack dump in dump_write']);
});

t.test('on arm64, the task that an interrupt stopped is left out', async (t) => {
  t.equal(parseReports(anonymous(fixture('6.12-arm64/timer')))[0].frames.at(-1).symbol, 'el1h_64_irq_handler');
});

t.test('what a program writes to the console is no report', async (t) => {
  const lines = parseConsole('<6>[    1.000000][    T1] hello\r\nKernel panic - not syncing: forged\r\n');
  t.strictSame(parseReports(lines), []);
  t.notOk(lines.some(startsFatalReport));
});

t.test('bystanders are not matchable', async (t) => {
  const report = [
    'Modules linked in: a(O)',
    ' b(O+) c',
    ' [last unloaded: d(O)]',
    'Call Trace:',
    ' ? e+0x1/0x2',
    ' f+0x1/0x2 [g]',
  ];
  t.equal(matchableText(report.join('\n')), 'Call Trace:\n f+0x1/0x2 [g]');
});

t.test('lockdep is known to be off after its own report, and not after a warning', async (t) => {
  t.strictSame(silencedDetectors(fixture('7.3/inversion')), ['lockdep']);
  t.strictSame(silencedDetectors(fixture('7.3/overflow')), ['lockdep']);
  t.strictSame(silencedDetectors(fixture('7.3/warning')), []);
  t.strictSame(silencedDetectors(fixture('7.3/rcu')), []);
});
