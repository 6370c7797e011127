import t from 'tap';
import { bootSamples, noise } from '../testing/noise.js';
import { compare, inTurn } from './compare.js';

const trials = 1000;

/** Two sides of a made-up machine, booted in turn. `warming` slows every boot by a share more than the last. */
function experiment(random, { rounds = 10, shift = 0, warming = 0, ...machine }) {
  const sides = { base: [], changed: [], better: 'lower' };
  let boots = 0;
  for (let round = 0; round < rounds; round++) {
    for (const side of inTurn(['base', 'changed'], round)) {
      const level = 1000 * (1 + warming * boots++) * (side === 'changed' ? 1 + shift : 1);
      sides[side].push(bootSamples(random, { level, ...machine }));
    }
  }
  return sides;
}

const count = (seed, holds) => {
  const random = noise(seed);
  return Array.from({ length: trials }, () => holds(random)).filter(Boolean).length;
};
const decided = ({ verdict }) => verdict === 'faster' || verdict === 'slower';
const single = (values) => values.map((value) => [value]);
const verdictOn = (base, changed, better = 'lower', effect = undefined) =>
  compare([{ base: single(base), changed: single(changed), better }], effect)[0].verdict;

t.test('identical sides give a false verdict in at most 5% of 1,000 trials', async (t) => {
  const cases = {
    'skew and drift': {},
    'five rounds': { rounds: 5 },
    'much drift': { drift: 0.1 },
    'a machine that warms up': { warming: 0.01 },
    'ten metrics, of which any counts': { metrics: 10, samples: 5 },
  };
  for (const [seed, [name, { metrics = 1, ...setting }]] of Object.entries(cases).entries()) {
    const wrong = count(seed + 1, (random) =>
      compare(Array.from({ length: metrics }, () => experiment(random, setting))).some(decided),
    );
    t.ok(wrong <= 50, `${name}: ${wrong}`);
  }
  const coarse = count(9, ({ uniform }) => {
    const side = () => Array.from({ length: 5 }, () => (uniform() < 0.5 ? 14 : 15));
    return decided({ verdict: verdictOn(side(), side()) });
  });
  t.ok(coarse <= 50, `a counter that reads 14 or 15: ${coarse}`);
});

// docs/timing.md has these counts.
t.test('the power to find a shift of 5%', async (t) => {
  for (const [rounds, drift, least] of [
    [5, 0.01, 100],
    [10, 0.01, 600],
    [20, 0.01, 950],
    [5, 0.02, 100],
    [10, 0.02, 450],
    [20, 0.02, 900],
  ]) {
    const verdicts = { faster: 0, slower: 0, same: 0, inconclusive: 0 };
    count(rounds, (random) => verdicts[compare([experiment(random, { rounds, drift, shift: 0.05 })])[0].verdict]++);
    t.ok(verdicts.slower >= least, `${rounds} rounds, drift ${100 * drift}%: ${verdicts.slower}`);
    t.equal(verdicts.faster + verdicts.same, 0, 'and otherwise inconclusive');
  }
});

t.test('verdicts', async (t) => {
  const five = (value) => Array(5).fill(value);
  t.equal(verdictOn(five(100), five(110)), 'slower');
  t.equal(verdictOn(five(100), five(90)), 'faster');
  t.equal(verdictOn(five(100), five(110), 'higher'), 'faster');
  t.equal(verdictOn(five(100), five(90), 'higher'), 'slower');
  t.equal(verdictOn(five(0), five(0)), 'same');
  t.equal(verdictOn(five(-100), five(-90)), 'slower');
  t.equal(verdictOn(five(8860), five(8850)), 'same', 'a sure change below the smallest effect');
  t.equal(verdictOn(five(8860), five(8850), 'lower', 0), 'faster');
  t.equal(verdictOn(five(100), [80, 120, 90, 110, 100]), 'inconclusive', 'noise is not sameness');
  t.equal(verdictOn([1, 1, 1, 1], [9, 9, 9, 9]), 'inconclusive', 'four rounds');
  const gap = { base: single(five(1)), changed: [[9], [], [9], [9], [9]], better: 'lower' };
  t.strictSame(compare([gap]), [{ base: 1, changed: 9, verdict: 'inconclusive' }], 'a round that one side lacks');
});

t.test("the interval is SciPy's, and widens with the number of metrics", async (t) => {
  const sides = {
    base: single([10, 20, 30, 40, 50, 60]),
    changed: single([14, 26, 35, 47, 53, 65.5]),
    better: 'lower',
  };
  const interval = (metrics) => compare(Array(metrics).fill(sides))[0].interval.map((bound) => bound.toFixed(5));
  t.strictSame(interval(1), ['2.73125', '7.43542']);
  t.strictSame(interval(10), ['1.07652', '9.09015']);
  t.strictSame(interval(10_000), ['-11.52911', '21.69578']);
});
