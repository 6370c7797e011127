import t from 'tap';
import { changesBetween } from './changes.js';
import { collapseSides } from './collapse-sides.js';
import { comparisonsBetween, pooledMetrics } from './comparisons.js';

const target = { name: 'qemu', virtual: true };
const run = (status, more = {}) => ({
  id: 'a#b',
  suite: 'a',
  name: 'b',
  status,
  target,
  findings: [],
  metrics: [],
  ...more,
});
const found = (...titles) => ({ findings: titles.map((title) => ({ title })) });
const change = (base, patched) => changesBetween(base, patched)[0]?.change;

t.test('each pair of statuses has its change', async (t) => {
  const table = {
    pass: { pass: undefined, fail: 'broke', skip: 'broke', error: undefined },
    fail: { pass: 'fixed', fail: 'still-failing', skip: undefined, error: undefined },
    skip: { pass: undefined, fail: 'broke', skip: undefined, error: undefined },
    error: { pass: undefined, fail: undefined, skip: undefined, error: undefined },
  };
  for (const [base, row] of Object.entries(table))
    for (const [patched, wanted] of Object.entries(row))
      t.equal(change([run(base)], [run(patched)]), wanted, `${base}, then ${patched}`);
  t.equal(change([], [run('fail')]), 'broke', 'a new test that fails');
  t.equal(change([run('pass'), run('pass')], [run('fail'), run('pass')]), 'flaky');
  t.equal(change([run('pass'), run('fail')], [run('fail'), run('fail')]), 'flaky');
  const [gcc, clang] = [{ cell: { toolchain: 'gcc' } }, { cell: { toolchain: 'clang' } }];
  t.match(changesBetween([run('pass', gcc), run('fail', clang)], [run('fail', gcc), run('pass', clang)]), [
    { ...gcc, change: 'broke' },
    { ...clang, change: 'fixed' },
  ]);
});

t.test('a test that already failed hides no new fault', async (t) => {
  const old = run('fail', found('WARNING in old'));
  t.match(changesBetween([old], [run('fail', found('WARNING in old', 'WARNING in new'))]), [
    { change: 'broke', newFindings: ['WARNING in new'] },
  ]);
  t.equal(change([old], [old]), 'still-failing');
  const fresh = run('fail', found('new'));
  t.equal(change([run('pass'), old], [fresh, fresh]), 'broke', 'nor does one that failed now and then');
  t.equal(change([run('pass'), old], [run('fail', { target: undefined })]), 'broke');
  t.equal(change([run('pass'), old], [old, old]), 'flaky');
  const within = (title, source) => run('fail', { findings: [{ title, source, stack: [{ function: 'helper' }] }] });
  t.equal(
    change([within('in helper', 'WARN_ON(a);')], [within('in caller', 'WARN_ON(a);')]),
    'still-failing',
    'inlined',
  );
  t.equal(change([within('in helper', 'WARN_ON(a);')], [within('in caller', 'WARN_ON(b);')]), 'broke');
  t.equal(change([old], [run('fail', { findings: [{ title: 'new', excused: 'allowed' }] })]), 'still-failing');
  const allowed = run('fail', { findings: [{ title: 'new', excused: 'allowed' }] });
  t.equal(change([allowed], [fresh]), 'broke', 'an allowed finding vouches for no other of its title');
  t.equal(change([old, old], [run('fail', found('new')), old]), 'broke', 'a finding that does not come back');
  t.equal(change([old], [run('fail', { target: undefined })]), 'broke', 'a kernel that does not build');
  const at = (step) => run('fail', { failures: [{ kind: 'answer', phase: step, text: 'exit 1' }] });
  t.equal(change([at(10)], [at(9)]), 'broke', 'an earlier step');
  t.equal(change([at(9)], [at(10)]), 'still-failing', 'a step that the base never reached');
  t.equal(change([old], [{ ...at(1), ...found('WARNING in old') }]), 'broke', 'a wrong answer beside an old finding');
  const cases = (...statuses) => run('fail', { cases: statuses.map((status, at) => ({ path: [`c${at}`], status })) });
  t.equal(change([cases('fail', 'pass')], [cases('pass', 'fail')]), 'broke', 'another KUnit case');
  t.equal(change([cases('fail', 'fail')], [cases('pass', 'fail')]), 'still-failing');
});

t.test('a finding, halt or reboot that the base never shows has broken a test, however seldom it shows', async (t) => {
  const passes = (count, more) => Array(count).fill(run('pass', more));
  const failing = (kind, more) => run('fail', { failures: [{ kind, phase: 1 }], ...more });
  const warns = (more) => run('fail', { ...found('WARNING in f'), ...more });
  t.match(changesBetween(passes(8), [warns(), ...passes(7)]), [
    { change: 'broke', reason: 'it has a new finding in 1 of 8 runs, and the base in none of 8' },
  ]);
  t.equal(change([...passes(7), warns()], [warns(), ...passes(7)]), 'flaky', 'one that both sides have');
  for (const [kind, wanted] of Object.entries({ stop: 'broke', hang: 'broke', answer: 'flaky', timeout: 'flaky' }))
    t.equal(change(passes(2), [failing(kind), run('pass')]), wanted, kind);
  t.equal(change([failing('answer')], [failing('stop')]), 'broke', 'a wrong answer became a reboot');
  t.equal(change([failing('stop')], [failing('stop')]), 'still-failing');
  const oops = { findings: [{ kind: 'oops', title: 'oops in f' }] };
  t.equal(
    change([failing('stop', oops)], [failing('hang', oops)]),
    'still-failing',
    'a known crash may end either way',
  );
  t.equal(change([failing('stop', oops)], [failing('stop')]), 'broke', 'but vouches for no silent reboot');

  const at = (...lines) => run('fail', { findings: lines.map((source) => ({ title: 'in f', source, stack: [] })) });
  t.equal(change([at('WARN_ON(a);')], [at('WARN_ON(a);', 'WARN_ON(b);')]), 'broke', 'a second in one function');
  const [overflow, stale] = ['slab-out-of-bounds', 'slab-use-after-free'].map((type) =>
    run('fail', { findings: [{ kind: 'kasan', title: `KASAN: ${type} read in f`, source: 'return *p;' }] }),
  );
  t.equal(change([overflow], [stale]), 'broke', 'another defect on the same line');
  t.equal(change([at('WARN_ON(a);')], [at('WARN_ON(renamed);')]), 'still-failing', 'a line that was edited');

  const other = { id: 'a#c' };
  const elsewhere = [warns(other), ...passes(1, other)];
  t.equal(change([...passes(4), ...elsewhere], [warns(), ...passes(3)]), 'flaky', 'one that strays from test to test');
  t.equal(change([...passes(4), ...elsewhere], Array(4).fill(warns())), 'broke', 'unless it now comes every time');
  t.equal(change([...passes(4), warns(other)], [warns(), ...passes(3)]), 'broke', "or is that other test's own");
});

const timed = (value, more = {}) => {
  const samples = Array(6).fill(value);
  const metric = { metric: 'm', params: {}, unit: 'instructions', clock: 'instructions', better: 'lower' };
  return run('pass', {
    metrics: [{ ...metric, rehearsal: false, samples, samplesPerRound: samples.map(() => 1), ...more }],
  });
};

t.test('metrics are compared where both sides have the same', async (t) => {
  const verdicts = (base, patched) => comparisonsBetween([base], [patched]).map(({ verdict }) => verdict);
  t.match(comparisonsBetween([timed(228)], [timed(248)]), [{ id: 'a#b', base: 228, patched: 248, verdict: 'slower' }]);
  t.strictSame(verdicts(timed(228), timed(229)), ['same']);
  t.strictSame(verdicts(timed(228), timed(229, { effect: 0.001 })), ['slower'], "the step's own effect");
  t.strictSame(verdicts(timed(1, { better: 'higher' }), timed(2, { better: 'higher' })), ['faster']);
  t.strictSame(verdicts(timed(1, { rehearsal: true }), timed(2, { rehearsal: true })), ['inconclusive']);
  for (const other of [{ unit: 'ns' }, { clock: 'wall' }, { params: { k: 1 } }])
    t.strictSame(verdicts(timed(1), timed(2, other)), [], JSON.stringify(other));
  t.strictSame(pooledMetrics([timed(1), timed(2)])[0].samplesPerRound.length, 12);
  const wall = (value) => timed(value, { clock: 'wall' });
  t.match(
    pooledMetrics([wall(1), run('fail'), wall(3)]),
    [{ samplesPerRound: [6, 0, 6], median: 2 }],
    'a boot is a round',
  );
});

t.test('JUnit and TAP fail only for what the series did', async (t) => {
  const sides = {
    broke: [[run('pass')], [run('fail')]],
    fixed: [[run('fail')], [run('pass')]],
    still: [[run('fail')], [run('fail')]],
    flaky: [[run('pass')], [run('fail'), run('pass')]],
    upset: [[run('error')], [run('pass')]],
    slower: [[timed(1)], [timed(2)]],
  };
  const [base, patched] = ['base', 'patched'].map((side, at) =>
    Object.entries(sides).map(([id, both]) => both[at].map((result) => ({ ...result, id, side }))),
  );
  const statuses = (failOn) =>
    collapseSides({
      tests: [...base, ...patched].map(([first]) => first),
      changes: changesBetween(base.flat(), patched.flat()),
      comparisons: comparisonsBetween(base.flat(), patched.flat()),
      failOn,
      validation: { patches: [] },
    }).tests.map(({ status }) => status);
  t.strictSame(statuses([]), ['fail', 'pass', 'skip', 'skip', 'error', 'pass']);
  t.strictSame(statuses(['flaky', 'slower']), ['fail', 'pass', 'skip', 'fail', 'error', 'fail']);
});
