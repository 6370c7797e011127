import t from 'tap';
import { keyAcrossBuilds, keyWithinBuild, matchesAcrossBuilds } from './finding-identity.js';

const warning = {
  ...{ kind: 'warning', title: 'WARNING in put', file: 'a.c', line: 10, source: 'WARN_ON(!n);' },
  stack: [{ function: 'drop' }],
};
const same = (key, change, base = warning) => key(base) === key({ ...base, ...change });

t.test('within a build, a finding is its title and its place', async (t) => {
  t.ok(same(keyWithinBuild, { report: 'other words', step: 2 }));
  for (const change of [{ line: 11 }, { file: 'b.c' }, { path: 'other/a.c' }, { title: 'WARNING in get' }])
    t.notOk(same(keyWithinBuild, change), JSON.stringify(change));
});

t.test('across builds, it is its title and the text of its line', async (t) => {
  t.ok(same(keyAcrossBuilds, { line: 99 }));
  t.notOk(same(keyAcrossBuilds, { source: 'WARN_ON(n > 9);' }));
  t.ok(same(keyAcrossBuilds, { source: 'cpu_relax();' }, { ...warning, kind: 'stall' }), 'but a stall has no line');
});

t.test('a patch may change the line or the inlining, but not both', async (t) => {
  const [edited, inlined] = [{ source: 'WARN_ON(n == 0);' }, { title: 'WARNING in release' }];
  t.ok(matchesAcrossBuilds(warning, { ...warning, ...edited }));
  t.ok(matchesAcrossBuilds(warning, { ...warning, ...inlined }));
  t.notOk(matchesAcrossBuilds(warning, { ...warning, ...edited, ...inlined }));
  const unplaced = { ...warning, source: undefined };
  t.notOk(matchesAcrossBuilds(unplaced, { ...unplaced, ...inlined }));
});
