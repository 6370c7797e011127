import t from 'tap';
import { minimise } from './minimise.js';
import { dropCalls, ProbeFile } from './probes/calls.js';

const file = new ProbeFile({ path: '/dev/x', type: 'device', writable: true });
const load = { verb: 'load', value: 'x', role: 'set-up' };
const sizes = Array.from({ length: 16 }, (_, size) => size);
const calls = [load, ...sizes.flatMap((count) => file.with(['rdwr'], file.write({ data: 'A', count })))];
const write = (count) => calls.find(({ value }) => value.count === count);
const words = (some) => some?.map(({ verb, value }) => `${verb}${value.count ?? ''}`).join(' ');

/** A defect that shows once all of some calls have been made. */
const needing =
  (...needed) =>
  async (some) =>
    needed.every((call) => some.includes(call)) ? some : undefined;

t.test('a call is narrowed down to itself, its open and the load', async (t) => {
  t.equal(words(await minimise(calls, write(9), needing(write(9)), 1)), 'load open write9');
});

t.test('an earlier call that it depends on is kept', async (t) => {
  t.equal(words(await minimise(calls, write(9), needing(write(2), write(9)), 40)), 'load open write2 open write9');
});

t.test('a defect of the teardown is narrowed down to the call behind it', async (t) => {
  t.equal(words(await minimise(calls, undefined, needing(write(11)), 40)), 'load open write11');
  t.equal(words(await minimise(calls, undefined, needing(), 40)), 'load');
});

t.test('a defect that does not show again gives nothing, within the attempts', async (t) => {
  let attempts = 0;
  t.equal(await minimise(calls, write(9), async () => void attempts++, 7), undefined);
  t.equal(attempts, 7);
});

t.test('without its open, no call on a descriptor is left', async (t) => {
  t.equal(words(dropCalls(calls, ({ verb }) => verb === 'open')), 'load');
});
