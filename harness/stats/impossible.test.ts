import t from 'tap';
import { whyImpossible } from './impossible.js';
import { inInstructions } from './units.js';

// A command that ran for a tenth of a second, a minute after the boot.
const span = { from: 60e9, to: 60.1e9 };

t.test('impossible samples are named', async (t) => {
  t.match(whyImpossible(Number.NaN, 'ns', {}), 'not a finite number');
  t.match(whyImpossible(2 ** 64 - 5, 'ticks', {}), 'unsigned subtraction');
  t.match(whyImpossible(-1, 'us', {}), 'negative time');
  t.match(whyImpossible(-1, 'cycles', {}), 'negative time');
  t.match(whyImpossible(60.05e9, 'ns', {}, span), 'start stamp is zero');
  t.match(whyImpossible(61, 's', {}, span), 'start stamp is zero');
  t.match(whyImpossible(0, 'ns', { min: 1 }), 'below the valid minimum of 1');
  t.match(whyImpossible(5, 'faults', { max: 4 }), 'above the valid maximum of 4');
});

t.test('possible ones are not, however far out', async (t) => {
  t.equal(whyImpossible(0, 'ns', {}, span), undefined);
  t.equal(whyImpossible(50, 's', {}, span), undefined, 'a time taken before the command');
  t.equal(whyImpossible(9.005, 's', {}, { from: 1e9, to: 10e9 }), undefined, 'a long command soon after the boot');
  t.equal(whyImpossible(-3, 'ns', { min: -10 }, span), undefined, 'a declared difference');
  t.equal(whyImpossible(600, 's', { max: 1000 }, span), undefined, 'a declared sum');
  t.equal(whyImpossible(-1e12, 'bytes', {}, span), undefined, 'no time at all');
});

t.test('units on the instruction clock', async (t) => {
  const names = {
    ns: 'instructions',
    ticks: 'instructions',
    µs: 'thousand instructions',
    'ms/op': 'million instructions/op',
    'MB/s': 'MB/billion instructions',
    faults: 'faults',
    '': '',
  };
  t.strictSame(Object.keys(names).map(inInstructions), Object.values(names));
});
