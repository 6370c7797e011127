import t from 'tap';
import { defectKey, defectsOf, isSameDefect } from './defects.js';

const finding = (kind, line, ...functions) => ({
  ...{ kind, title: `${kind} on ${line}`, file: 'fib.c', line, step: 3 },
  stack: functions.map((name) => ({ function: name })),
});
const defects = (...findings) => defectsOf({ finished: { result: { findings } } }).map(({ title }) => title);

t.test('a warning from within a KASAN report is no defect of its own', async (t) => {
  const overflow = finding('kasan', 29, 'fib_read');
  const tripped = finding('warning', 29, 'depot_fetch_stack', 'print_report', 'kasan_report', 'fib_read');
  t.same(defects(overflow, tripped), ['kasan on 29']);
  t.same(defects(tripped), ['warning on 29'], 'unless it is all there is');
  t.same(defects(overflow, finding('warning', 40, 'fib_read')), ['kasan on 29'], 'nor is what follows it');
  t.same(defects(finding('warning', 40, 'fib_read'), overflow), ['warning on 40', 'kasan on 29']);
});

t.test('nor is what follows a corrupt list, or a second report of one line after one failed allocation', async (t) => {
  const corrupt = (line) => ({ ...finding('warning', line), title: `WARNING: list_del corruption in drop${line}` });
  t.same(defects(corrupt(7), corrupt(8)), [corrupt(7).title]);
  const after = (nth, kind, line) => ({ ...finding(kind, line), fault: { series: 'direct', nth } });
  t.ok(isSameDefect(after(2, 'warning', 7), after(2, 'lockdep', 7)));
  t.notOk(isSameDefect(after(2, 'warning', 7), after(3, 'lockdep', 7)));
  t.notOk(isSameDefect(after(2, 'warning', 7), after(2, 'lockdep', 8)));
});

t.test('nor is a repeat that was cut off before its place', async (t) => {
  const complete = { ...finding('kasan', 29), step: 'teardown', title: 'KASAN: slab-out-of-bounds read in fib_read' };
  const cut = (title) => ({ ...finding('kasan'), file: undefined, title });
  t.same(defects(complete, cut('KASAN: slab-out-of-bounds read')), [complete.title]);
  t.same(defects(complete, cut('KASAN: double-free')), [complete.title, 'KASAN: double-free']);
});

t.test('a timer that fires after the unload is one defect, whichever line armed it last', async (t) => {
  const keyAt = (file, line) =>
    defectKey({ kind: 'oops', title: 'oops: instruction fetch in beat, after unload', file, line });
  t.equal(keyAt('a.c', 27), keyAt('a.c', 36));
  t.not(keyAt('a.c', 27), keyAt('b.c', 27));
});
