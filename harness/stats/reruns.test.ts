import t from 'tap';
import { isOneSided, mayBeChance, measurementBatches, runsToGiveUp, runsToTrust } from './reruns.js';

t.test('a rarer failure takes more clean runs', async (t) => {
  t.same([runsToTrust(10, 10), runsToTrust(5, 10), runsToTrust(5, 50)], [3, 12, 69]);
});

t.test('a failure that both sides have is laid on one under 1 time in 100, whatever its rate', async (t) => {
  /** The exact chance, where the sides take turns from a first sighting until the other shows it too. */
  function blamed(rate) {
    let [total, open] = [0, [0, rate * (1 - rate)]];
    for (let runs = 2; runs <= runsToGiveUp; runs++) {
      open = [...open, 0].map((chance, seen) => (chance * (1 - rate) + (open[seen - 1] ?? 0) * rate) * (1 - rate));
      for (const [seen, chance] of open.entries())
        if (!mayBeChance(seen, runs, runs)) [total, open[seen]] = [total + chance, 0];
    }
    return total;
  }
  const worst = Math.max(...Array.from({ length: 199 }, (_, at) => blamed((at + 1) / 200)));
  t.ok(worst < 0.01, `at worst ${worst}`);
  t.same([isOneSided(3, 3, 3), isOneSided(4, 4, 4), isOneSided(1, 4, 50)], [false, true, false]);
});

t.test('a steady difference takes four runs, and passing reruns do not end the search for a rare one', async (t) => {
  t.same([mayBeChance(3, 3, 3), mayBeChance(4, 4, 4)], [true, false]);
  t.same([mayBeChance(1, 2, 2), mayBeChance(1, 49, 49), mayBeChance(1, 50, 50)], [true, true, false]);
});

t.test('sides are measured in alternating order, and compared after 5, 10 and 20 rounds', async (t) => {
  const batches = (asked) => measurementBatches(['a', 'b'], asked).map((batch) => batch.join(''));
  t.same(batches(), ['abbaabbaab', 'baabbaabba', 'abba'.repeat(5)]);
  t.same(batches(6), ['abba'.repeat(3)]);
});
