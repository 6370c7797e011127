import t from 'tap';
import { chooseOrders, countOrders } from './orders.js';

const spelt = (orders) => orders.map((order) => order.join(''));

t.strictSame(spelt(chooseOrders([2, 2], 120, 0)), ['0011', '0101', '0110', '1001', '1010', '1100']);
t.equal(new Set(spelt(chooseOrders([2, 2, 2], 120, 0))).size, 90);
t.equal(countOrders([30, 30, 30]), 79607789567531236214574346454361782651136n);

const sample = spelt(chooseOrders([30, 30, 30], 120, 7));
t.equal(new Set(sample).size, 120);
t.ok(sample.every((order) => [...order].sort().join('') === '0'.repeat(30) + '1'.repeat(30) + '2'.repeat(30)));
t.equal(new Set(sample.map((order) => order[0])).size, 3, 'any thread may go first');
t.strictSame(spelt(chooseOrders([30, 30, 30], 120, 7)), sample, 'a seed repeats its sample');
t.notSame(spelt(chooseOrders([30, 30, 30], 120, 8)), sample);
