import fc from 'fast-check';
import t from 'tap';
import { bootSamples, noise } from '../testing/noise.js';
import { summarise, twoSigmaMean } from './summary.js';

const upTo = (count) => Array.from({ length: count }, (_, index) => count - index);

t.test('percentiles and spread', async (t) => {
  const { interval: _, ...figures } = summarise([upTo(101)]);
  t.strictSame(figures, { median: 51, min: 1, p5: 6, p25: 26, p75: 76, p95: 96, p99: 100, max: 101, mad: 25 });
  t.equal(summarise([[9, 100], [], [10, 20]]).median, 15);
});

t.test("one round's interval has the ranks of SciPy's binomial distribution", async (t) => {
  t.equal(summarise([upTo(5)]).interval, undefined);
  for (const [count, rank] of Object.entries({ 6: 1, 8: 1, 9: 2, 17: 5, 100: 40, 10000: 4902, 1000000: 499020 }))
    t.strictSame(summarise([upTo(+count)]).interval, [rank, count - rank + 1], `${count} samples`);
});

t.test('the interval holds the true median of a drifting machine', async (t) => {
  const truth = summarise([bootSamples(noise(1), { drift: 0, samples: 200_000 })]).median;
  for (const [rounds, drift] of [
    [1, 0],
    [2, 0.05],
    [5, 0.05],
    [6, 0.05],
    [12, 0.05],
  ]) {
    const random = noise(rounds + 1);
    const held = Array.from({ length: 1000 }, () => {
      const [low, high] = summarise(Array.from({ length: rounds }, () => bootSamples(random, { drift }))).interval;
      return low <= truth && truth <= high;
    }).filter(Boolean).length;
    // 930 is three standard errors under 950.
    t.ok(held >= 930 && held < 995, `${rounds} rounds: ${held} of 1,000`);
  }
});

t.test('the figures of any samples are finite and in order', async (t) => {
  const round = fc.array(fc.integer({ min: -1e15, max: 1e15 }), { minLength: 1 });
  const inOrder = (values) => values.every((value, at) => Number.isFinite(value) && !(value < values[at - 1]));
  const property = fc.property(fc.array(round, { minLength: 1 }), (rounds) => {
    const { min, p5, p25, median, p75, p95, p99, max, interval = [median, median] } = summarise(rounds);
    return inOrder([min, p5, p25, median, p75, p95, p99, max]) && inOrder([interval[0], median, interval[1]]);
  });
  t.doesNotThrow(() => fc.assert(property, { seed: 1, numRuns: 300 }));
});

t.test('the two-sigma mean', async (t) => {
  t.strictSame(twoSigmaMean([10, 12, 10, 12, 10, 12, 10, 12, 500]), { mean: 11, dropped: 1 });
  t.strictSame(twoSigmaMean([7, 7, 7]), { mean: 7, dropped: 0 }, 'constant data');
  t.strictSame(twoSigmaMean([7]), { mean: 7, dropped: 0 });
});
