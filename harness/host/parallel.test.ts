import { setTimeout } from 'node:timers/promises';
import t from 'tap';
import { inParallel, Scheduler } from './parallel.js';

const budget = (jobs, { signal } = new AbortController()) => ({ jobs, signal });

t.test('tasks start by rank, and then in the order of arrival', async (t) => {
  await using scheduler = new Scheduler(budget(1));
  const started = [];
  const ranks = Object.entries({ a: 1, b: 0, c: 1, d: -1, e: 0 });
  await Promise.all(ranks.map(([name, rank]) => scheduler.run(async () => started.push(name), rank)));
  t.equal(started.join(''), 'dbeac');
});

t.test('results are in the order of the items', async (t) => {
  t.same(await inParallel([20, 1, 5], budget(2), (ms) => setTimeout(ms, ms)), [20, 1, 5]);
});

t.test('an error starts no more tasks, and waits for the running ones', async (t) => {
  const finished = [];
  const work = async (name) => {
    if (name === 'bad') throw new Error('it broke');
    finished.push(await setTimeout(20, name));
  };
  await t.rejects(inParallel(['running', 'bad', 'waiting'], budget(2), work), /it broke/);
  t.same(finished, ['running']);
});

t.test('an interrupt is reported in place of the error that it causes', async (t) => {
  const controller = new AbortController();
  const work = async () => {
    controller.abort(new Error('interrupted'));
    throw new Error('QEMU was killed');
  };
  await t.rejects(inParallel([1, 2], budget(1, controller), work), /interrupted/);
});
