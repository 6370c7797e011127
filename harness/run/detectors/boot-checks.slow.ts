import t from 'tap';
import { packageFile } from '../../base/package-files.js';
import { runSuite } from '../../testing/cli.js';

/** What each letter makes the module do, as a title and some text of its line. */
const defects = {
  o: [/^slab corruption: .*Redzone overwritten in heap_write$/, 'kmalloc(32'],
  w: [/^slab corruption: Poison overwritten in heap_write$/, 'before the write'],
  d: [/^slab corruption: Object already free in heap_write$/, 'at the end'],
  l: [/^memory leak in heap_write$/, 'kzalloc(100'],
  h: [/^memory leak in heap_write$/, 'kstrdup('],
  v: [/^memory leak in heap_write$/, 'vmalloc(3'],
  p: [/^memory leak in heap_write$/, '__get_free_page('],
};

const suiteFor = (letters) => `
modules: [${packageFile('harness/testing/heap')}]
tests:
  - name: $way
    for: { way: [${letters}] }
    steps:
      - open: { path: /dev/heap, as: heap }
      - write: { fd: heap, data: $way }`;

// KFENCE would now and then take the faulty object, and report it in its own words.
const args = ['--kernel', 'prebuilt', '--cmdline', 'kfence.sample_interval=0'];

t.test("a distribution's kernel finds misuse of the heap, on a line of the module", async (t) => {
  const run = await runSuite(t, suiteFor([...Object.keys(defects), 'correct']), { args });
  for (const [way, [title, source]] of Object.entries(defects)) {
    const { status, findings, message } = run.named(way);
    t.match({ status, ...findings[0] }, { status: 'fail', file: 'heap.c', title, source }, message);
  }
  const { status, notes, detectors, kernel } = run.named('correct');
  t.strictSame([status, notes], ['pass', []]);
  for (const name of ['slab-debug', 'page-poison', 'alloc-tracking']) t.ok(detectors.includes(name), name);
  t.match(kernel.lacks.join(), /^kasan,.*lockdep/, 'the result names what it could not see');
  t.notOk(kernel.lacks.includes('leak'));
});

t.test('page poisoning finds a write to a freed page', async (t) => {
  const run = await runSuite(t, suiteFor('g'), { args });
  t.match(run.named('g'), { status: 'fail', findings: [{ kind: 'bug', title: 'write to a freed page' }] });
});

// Debian 12's usual kernel is built without KFENCE.
t.test('KFENCE finds a read of a freed object, on the line of that read', async (t) => {
  const run = await runSuite(t, suiteFor('k'), { args: ['--kernel', 'prebuilt:linux-image-6.12-cloud-amd64'] });
  const title = 'KFENCE: use-after-free read in heap_write';
  t.match(run.named('k'), { status: 'fail', findings: [{ title, source: 'READ_ONCE(object[0])' }] });
});

t.test("the user's own slub_debug is left alone", async (t) => {
  const run = await runSuite(t, `cmdline: slub_debug=-${suiteFor('correct')}`, { args });
  t.equal(run.named('correct').status, 'pass');
  t.notMatch(run.named('correct').detectors.join(), /slab-debug|alloc-tracking/);
});
