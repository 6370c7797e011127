import t from 'tap';
import { placesOf, runLitter } from '../../../testing/litter.js';

t.test('the tracker still sees a leak after many loads', async (t) => {
  const make = 'echo $word >/sys/module/litter/parameters/make';
  const reload = 'rmmod litter; insmod /lib/modules/litter.ko';
  const afterwards = `for i in $(seq 70); do ${reload} tidy=1; for word in memory nodes; do ${make}; done; done; ${reload}; word=memory; ${make}`;
  const run = await runLitter(t, [['reloads', 'memory', { tidy: 1, timeout: '15min', afterwards }]]);
  const [test] = run.results.tests;
  t.strictSame(test.notes, [], 'its tables never fill');
  t.equal(placesOf(test).length, 6, 'the leaks of the last load are found, and nothing else', { why: test.message });
});
