import fc from 'fast-check';
import t from 'tap';
import { selectTests } from '../../run/plan/select.js';
import { metric, result, resultsOf } from '../../testing/sample-results.js';
import { hasFailed } from '../exit-code.js';
import { againstBase } from './against-base.js';
import { mergeRuns } from './merge.js';

const merged = (runs, wanted) =>
  mergeRuns(
    runs.map((results, at) => ({ name: `run${at}`, folder: '/absent', results })),
    wanted,
  );
const whole = ({ about, entries }) => ({ ...about, tests: entries.map((entry) => entry.result) });
const names = (runs) => whole(merged(runs)).tests.map(({ name }) => name);

/** What `--shard` stores of so many tests. */
function shardOf(total, index, count, more = {}) {
  const suite = { file: '/s.yaml', name: 's', tests: Array.from({ length: total }, (_, at) => ({ name: `t${at}` })) };
  const { tests, shard } = selectTests([suite], '/', { shard: { index, count } });
  return resultsOf(
    tests.map(({ test }) => result(test.name, 'pass', more)),
    { shard },
  );
}

t.test('shards lose and repeat nothing, in whatever order they come, and each is missed', async (t) => {
  const splits = fc.integer({ min: 1, max: 9 }).chain((count) => {
    const indices = Array.from({ length: count }, (_, at) => at + 1);
    return fc.tuple(fc.integer({ min: 1, max: 30 }), fc.shuffledSubarray(indices, { minLength: count }));
  });
  const holds = ([total, order]) => {
    const shards = order.map((index) => shardOf(total, index, order.length));
    const all = Array.from({ length: total }, (_, at) => `t${at}`);
    const missed =
      order.length === 1 ||
      merged(shards.slice(1)).about.error === `there are no results for shard ${order[0]}/${order.length}`;
    return merged(shards).about.complete && `${names(shards)}` === `${all}` && missed;
  };
  t.doesNotThrow(() => fc.assert(fc.property(splits, holds)));
});

t.test('parts that are not of one whole', async (t) => {
  t.throws(() => merged([shardOf(4, 1, 2), shardOf(4, 1, 2), shardOf(4, 2, 2)]), /run0 and run1 are both shard 1\/2/);
  t.match(
    merged([shardOf(4, 1, 2), shardOf(6, 2, 2)]).about,
    { complete: false, error: /shard 2\/2 \(of the list.*run0/ },
    'other lists of tests',
  );
  const newer = { kernel: { release: '7.3.8', source: 'next-20261225' } };
  t.throws(
    () => merged([shardOf(4, 1, 2), shardOf(4, 2, 2, newer)]),
    /run0 ran on next-20261224, and run1 on next-20261225/,
  );
  t.throws(() => merged([resultsOf([result('a')]), resultsOf([result('a', 'fail')])]), /both have "s › a".*--base/);
  t.match(merged([shardOf(4, 1, 2), { ...shardOf(4, 2, 2), complete: false, error: 'killed' }]).about, {
    complete: false,
    error: 'run1: killed',
  });
  t.strictSame(
    names([resultsOf([result('a')]), resultsOf([result('b')])]),
    ['a', 'b'],
    'other tests stand side by side',
  );
});

t.test('validations of several cells keep what each found', async (t) => {
  const validation = (toolchain, status) => {
    const broke = { id: 's.yaml#a', change: 'broke' };
    const tests = [result('a', 'pass', { side: 'base' }), result('a', status, { side: 'patched' })];
    const series = { patches: [{ subject: 'x', status: 'pass' }], builds: [{ toolchain }], notes: ['n'] };
    return resultsOf(tests, { cells: [{ toolchain }], changes: status === 'fail' ? [broke] : [], validation: series });
  };
  const both = whole(merged([validation('gcc', 'pass'), validation('clang', 'fail')]));
  t.ok(hasFailed(both));
  t.match(both, {
    changes: [{ cell: { toolchain: 'clang' } }],
    validation: { builds: { length: 2 }, notes: { length: 1 } },
  });
  const each = validation('clang', 'pass');
  t.notOk(hasFailed(whole(merged([validation('gcc', 'pass'), each]))));
  each.validation.patches[0].status = 'fail';
  t.ok(hasFailed(whole(merged([validation('gcc', 'pass'), each]))), 'a patch that fails in one cell fails');
  t.throws(
    () => merged([validation('gcc', 'pass'), resultsOf([result('b', 'fail')])]),
    /run1 is a plain run; they cannot be merged/,
  );
});

t.test('a run against the one before', async (t) => {
  const night = (kernel, statuses, cost) =>
    merged(
      ['preempt', 'debug'].map((profile) => {
        const tests = Object.entries(statuses).map(([name, status]) =>
          result(name, profile === 'debug' ? status : 'pass'),
        );
        const timed = ['wall', 'instructions'].map((clock) =>
          result(clock, 'pass', { metrics: [metric(cost, clock)] }),
        );
        return resultsOf([...tests, ...(profile === 'debug' ? [] : timed)], { cells: [{ kernel, profile }] });
      }),
    );
  const before = night('next-20261223', { breaks: 'pass', mends: 'fail', stays: 'fail', goes: 'pass' }, 100);
  const after = night('next-20261224', { breaks: 'fail', mends: 'pass', stays: 'fail', comes: 'fail' }, 120);
  const { changes, comparisons, base } = againstBase(before, after).about;
  t.strictSame(
    changes.map(({ name, change, cell }) => `${name} ${change} ${cell.profile}`),
    ['breaks broke debug', 'mends fixed debug', 'stays still-failing debug', 'comes broke debug'],
  );
  t.strictSame(
    comparisons.map(({ clock, verdict }) => `${clock} ${verdict}`),
    ['wall inconclusive', 'instructions slower'],
  );
  t.match(base.notes, [/tests that only the base has: s › goes/, /wall times/]);
  t.notOk(hasFailed(whole(againstBase(after, after))), 'what failed before is no news');
  t.throws(
    () => againstBase(merged([resultsOf([result('a')])]), merged([resultsOf([result('b')])])),
    /no test in common/,
  );
});
