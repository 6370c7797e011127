import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { placesOf, runLitter } from '../../../testing/litter.js';

t.test('kmemleak decides whether what the kernel allocated for a module is lost', async (t) => {
  const run = await runLitter(t, [
    ['lost', 'kobject'],
    ['kept', 'file', { tidy: 1 }],
  ]);
  const [lost, kept] = run.results.tests;
  t.equal(lost.status, 'fail');
  t.strictSame(placesOf(lost), ['leak: kobject_create_and_add']);
  t.match(kept, { status: 'pass', notes: { length: 0 } }, 'a file that the module wrote is no leak', {
    why: kept.message,
  });
  for (const { log } of [lost, kept]) t.match(readFileSync(join(run.out, log), 'utf8'), 'again under kmemleak');
});
