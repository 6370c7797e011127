import t from 'tap';
import { packageFile } from '../../base/package-files.js';
import { runSuite } from '../../testing/cli.js';

// Two pages come from a slab, and four from the page allocator.
const suite = `
profile: debug
modules: [{ path: ${packageFile('kmod/faults/interfaces')}, only: [way_remap], load: false }]
tests:
  - name: $pages pages
    for: { pages: [2, 4] }
    steps:
      - load: { module: way_remap, params: { pages: $pages } }
      - open: { path: /dev/window, as: window }
      - mmap: { fd: window, length: 8192, as: inside }
      - touch: { map: inside, offset: 8191 }
      - mmap: { fd: window, length: 4198400, as: beyond }`;

t.test('a mapping is a finding once it reaches past its buffer', async (t) => {
  const { results } = await runSuite(t, suite);
  t.equal(results.tests.length, 2);
  for (const { name, status, findings } of results.tests) {
    t.strictSame([status, findings.length], ['fail', 1], name);
    t.match(findings[0], { kind: 'bad-mapping', step: 5, source: /remap_pfn_range/ });
  }
});
