import { join } from 'node:path';
import t from 'tap';
import { folderWith, runPaths } from '../../testing/cli.js';
import { racesSuite } from '../../testing/races.js';

// each-schedule.slow.ts has all races and their twins.

const suiteOf = (t, options) => join(folderWith(t, { 'races.yaml': racesSuite(options) }), 'races.yaml');

t.test('a race fails with the lines of both threads, and its schedule replays it', async (t) => {
  const suite = suiteOf(t, { names: ['check then use'] });
  const { exitCode, stdout, results } = await runPaths(t, [suite]);
  const [{ findings, again }] = results.tests;
  t.equal(exitCode, 1);
  t.match(findings[0], { kind: 'kasan', source: 'value = *note;' });
  t.match(findings[0].schedule.steps, [
    { thread: 'a', access: 'read', variable: 'note' },
    { thread: 'a', access: 'switch', source: 'value = *note;' },
    { thread: 'b', source: 'kfree(xchg(&note, fresh));' },
  ]);
  t.match(stdout, /\n {2}>>> switch before race_calls\.c:\d+ +\|\n +\| race_calls\.c:\d+ +kfree/);
  const { order } = findings[0].schedule;
  t.match(again, `--order ${order}`);
  t.match((await runPaths(t, [suite], ['--order', order])).results.tests[0].findings[0].schedule, { order });
});

t.test('a twin that takes a spinlock with interrupts off passes, and says that it ran every schedule', async (t) => {
  const { exitCode, results } = await runPaths(t, [suiteOf(t, { names: ['a lost update'], fixed: true })]);
  t.equal(exitCode, 0);
  t.match(results.tests[0].notes, [/^ran \d+ schedules, which is all with up to two switches$/]);
});
