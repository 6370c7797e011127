import t from 'tap';
import { assess } from './assess.js';
import { Measurements } from './measurements.js';
import { thresholdsSchema } from './threshold.js';

const sample = (value, more = {}) => ({ metric: 'lat', unit: 'ns', better: 'lower', params: {}, value, ...more });

/** Six rounds of `lat`, the same in each, for each value of the parameter `side`. */
function measured(sides, { clock = 'wall', rehearsal = false, estimator = 'median' } = {}) {
  const [measurements, owner] = [new Measurements(clock, rehearsal), { estimator }];
  for (let round = 0; round < 6; round++)
    for (const [side, values] of Object.entries(sides))
      for (const value of values) measurements.add(owner, round, sample(value, { params: { side } }));
  return measurements;
}

const judge = (measurements, threshold, effect = undefined) =>
  assess(thresholdsSchema.parse({ metric: 'lat', ...threshold }), measurements, effect);
const sides = { a: [90, 100, 900], b: [110, 120, 130] };
const against = { side: 'a' };

t.test('bounds hold for every series that they cover', async (t) => {
  const failures = (threshold) => judge(measured(sides), threshold).failures;
  t.strictSame(failures({ min: '100', max: '120' }), []);
  t.strictSame(failures({ max: '119' }), ['lat side=b: the median is 120 ns, expected at most 119 (wall clock)']);
  t.match(failures({ min: '101' }), ['side=a: the median is 100 ns, expected at least 101']);
  t.strictSame(failures({ max: '119', params: against }), []);
  t.match(failures({ max: '200', percentile: '99' }), ['side=a: percentile 99 is 900 ns']);
  t.strictSame(failures({ against, min: '20', max: '20%' }), []);
  t.match(failures({ against, max: '19' }), ['is +20 ns (+20%) against side=a, expected at most 19']);
  t.match(failures({ against, min: '21%' }), ['expected at least 21%']);
  t.match(judge(measured({ a: [0], b: [1] }), { against, max: '50%' }).failures, ['expected at most 50%']);
});

t.test('verdicts', async (t) => {
  t.strictSame(judge(measured(sides), { against, verdict: 'slower' }), {
    failures: [],
    notes: ['lat side=b: the median is +20 ns (+20%) against side=a: slower (round by round, +20 to +20)'],
  });
  t.match(judge(measured(sides), { against, verdict: ['same', 'faster'] }).failures, ['expected same or faster']);
  t.strictSame(judge(measured(sides), { against, verdict: 'same' }, 0.25).failures, []);
});

t.test('the two-sigma mean is judged where it is asked for', async (t) => {
  const measurements = measured({ a: [10, 10, 10, 10, 10, 40, 900] }, { estimator: 'two-sigma' });
  t.match(judge(measurements, { max: '12' }).failures, ['the two-sigma mean is 15 ns']);
  t.match(await measurements.metrics(), [{ median: 10, twoSigma: { mean: 15, dropped: 6 }, samples: { length: 42 } }]);
});

t.test('a threshold that covers nothing fails, even in a rehearsal', async (t) => {
  for (const rehearsal of [false, true]) {
    const failures = (threshold) => judge(measured(sides, { rehearsal }), { max: '1e9', ...threshold }).failures;
    t.strictSame(failures({ metric: 'lta' }), ['there is no sample of lta; the test has lat side=a; lat side=b']);
    t.match(failures({ params: { side: 'c' } }), ['no sample of lat side=c']);
    t.match(failures({ against: { side: 'c' } }), ['no sample of lat side=c to compare with']);
    t.match(failures({ params: against, against }), ['no sample of lat side=a to compare']);
  }
});

t.test('what is not judged is said', async (t) => {
  t.strictSame(judge(measured(sides, { rehearsal: true }), { max: '1' }), {
    failures: [],
    notes: [
      {
        code: 'unchecked',
        text: 'this is a rehearsal, so the thresholds on lat were not judged; --clock instructions or a runner judges them',
      },
    ],
  });
  const counted = measured(sides, { clock: 'instructions' });
  t.strictSame(judge(counted, { max: '1', clock: 'wall' }), {
    failures: [],
    notes: ['thresholds for the other clock, and so not judged: 1'],
  });
  t.match(judge(counted, { max: '1', clock: 'instructions' }).failures, [/100 instructions.*\(instruction clock\)/]);
});

t.test('a rehearsal judges what does not depend on speed', async (t) => {
  function isJudged(kind, threshold = {}) {
    const measurements = new Measurements('wall', true);
    measurements.add({ estimator: 'median' }, 0, sample(5, kind));
    return judge(measurements, { metric: kind.metric ?? 'lat', max: '1', ...threshold }).failures.length > 0;
  }
  for (const unit of ['packets', 'bytes', 'KiB', 'ops', 'drops', 'faults/op', '%', 'instructions', 'frobs', ''])
    t.ok(isJudged({ unit }), unit);
  for (const unit of 'µs;ns/op;ops/s;MiB/sec;cycles/byte;Mbps;IOPS;kHz;jiffies;calls per minute'.split(';'))
    t.notOk(isJudged({ unit }), unit);
  for (const metric of ['latency', 'read_ns', 'wallTime']) t.notOk(isJudged({ metric, unit: '' }), metric);
  for (const metric of ['timeouts', 'min_free']) t.ok(isJudged({ metric, unit: '' }), metric);
  t.notOk(isJudged({ unit: 'score' }, { clock: 'wall' }), 'an entry can say that it needs the wall clock');
});

t.test('samples that do not belong together are kept apart', async (t) => {
  const [measurements, owner] = [new Measurements('wall', false), { estimator: 'median' }];
  const add = (more, by = owner) => measurements.add(by, 0, sample(1, { params: { j: 1, k: 2 }, ...more }));
  t.equal(add({}), undefined);
  t.equal(add({ params: { k: '2', j: 1 } }), undefined);
  t.match(add({ unit: 'us' }), 'came in "ns", and now in "us"');
  t.match(add({ better: 'higher' }), 'both values of "better"');
  t.match(add({}, { estimator: 'median' }), 'another step measures lat j=1 k=2 too');
  t.match(await measurements.metrics(), { length: 1, 0: { samples: { length: 2 } } });
});
