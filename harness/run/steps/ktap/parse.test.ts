import fc from 'fast-check';
import t from 'tap';
import { innermostFailures, leavesOf, listCases } from './cases.js';
import { parseKtap } from './parse.js';

function read(text) {
  const { cases: trees, problems, skip } = parseKtap(text.split('\n'));
  const cases = listCases(trees);
  return { cases, problems, skip, shown: cases.map(({ status, path }) => `${status} ${path.join('/')}`) };
}

const kunit = `KTAP version 1
1..2
    KTAP version 1
    # Subtest: sums
    # module: sums_test
    1..3
random: crng init done
    ok 1 adds
    ok 2 divides # SKIP no divider
        KTAP version 1
        # Subtest: by_width
        ok 1 8 bits
    # by_width: EXPECTATION FAILED at sums.c:40
    Expected sum == 4, but
        not ok 2 16 bits
    # by_width: pass:1 fail:1 skip:0 total:2
    not ok 3 by_width
# sums: pass:1 fail:1 skip:1 total:3
not ok 1 sums
ok 2 absent # SKIP no device`;

t.test('KUnit, with parameters, skips and other lines between', async (t) => {
  const { shown, cases, problems } = read(kunit);
  t.same(shown, [
    'fail sums',
    'pass sums/adds',
    'skip sums/divides',
    'fail sums/by_width',
    'pass sums/by_width/8 bits',
    'fail sums/by_width/16 bits',
    'skip absent',
  ]);
  t.same(problems, []);
  t.equal(cases[2].message, 'no divider');
  t.same(innermostFailures(cases), [
    {
      path: ['sums', 'by_width', '16 bits'],
      status: 'fail',
      message: 'by_width: EXPECTATION FAILED at sums.c:40\nExpected sum == 4, but',
    },
  ]);
  t.equal(leavesOf(cases).length, 5);
});

t.test('whole reports', async (t) => {
  const whole = {
    'a plan at the end': ['ok 1 a\nok 2 b\n1..2', ['pass a', 'pass b']],
    'no names, no numbers, CRLF': ['1..2\r\nok\r\nok 2\r', ['pass case 1', 'pass case 2']],
    colours: ['1..1\n\x1b[31mnot ok\x1b[0m 1 a', ['fail a']],
    'twin names': ['1..3\nok 1 a\nok 2 a (2)\nok 3 a', ['pass a', 'pass a (2)', 'pass a (3)']],
    'a # in a name': ['1..2\nok 1 - try #3\nok 2 a \\# SKIP', ['pass try #3', 'pass a # SKIP']],
    'one run after another': ['KTAP version 1\n1..0\nKTAP version 1\n1..1\nok 1 a\n1..1\nok 1 b', ['pass a', 'pass b']],
    'the modules of Linux 6.1': [
      'TAP version 14\n1..0\n    # Subtest: s\n    1..1\n    ok 1 - a\nok 1 - s\n    # Subtest: u\n    1..1\n    ok 1 - b\nok 1 - u',
      ['pass s', 'pass s/a', 'pass u', 'pass u/b'],
    ],
    'TAP 14': ['TAP version 14\n# Subtest: s\n    ok 1 - a\n    1..1\nok 1 - s\n1..1', ['pass s', 'pass s/a']],
    'a YAML block': ['1..1\nok 1 a\n ---\n not ok 1 quoted\n ...', ['pass a']],
    'a YAML block that is left open': ['1..2\nok 1 a\n ---\n x: 1\nnot ok 2 b', ['pass a', 'fail b']],
    "kselftest's runner": [
      'TAP version 13\n1..2\n# selftests: x: p\n# TAP version 13\n# 1..1\n# # ok 7 remark\n# ok 1 a\nok 1 x: p\n# ok then\nok 2 x: q',
      ['pass x: p', 'pass x: p/a', 'pass x: q'],
    ],
    directives: [
      '1..6\nnot ok 1 a # SKIP\nnot ok 2 b # TODO\nok 3 c # XFAIL\nok 4 d # TIMEOUT\nnot ok 5 e # skipping on\nok 6 f # rc=0',
      ['skip a', 'skip b', 'skip c', 'fail d', 'fail e', 'pass f'],
    ],
    'a parent that hides a failure': ['1..1\n  1..1\n  not ok 1 a\nok 1 p', ['fail p', 'fail p/a']],
    'a parent that skips after a failure': ['1..1\n  1..2\n  not ok 1 a\nok 1 p # SKIP', ['fail p', 'fail p/a']],
    'a parent that skips midway': ['1..1\n  1..2\n  ok 1 # SKIP\nok 1 p # SKIP', ['skip p', 'skip p/case 1']],
    'a parent of skips only': ['1..1\n  1..1\n  ok 1 a # SKIP\nok 1 p', ['skip p', 'skip p/a']],
    'a short plan further in': ['1..1\n  1..2\n  ok 1 a\nok 1 p', ['fail p', 'pass p/a']],
    'no plan further in': ['1..1\n  KTAP version 1\n  ok 1 a\nok 1 p', ['fail p', 'pass p/a']],
    'a bail-out further in': ['1..1\n# 1..1\n# ok 1 a\n# Bail out!\nok 1 p', ['fail p', 'pass p/a']],
    'a parent that never ends': ['1..1\n  # Subtest: p\n  1..1\n  ok 1 a', ['fail p', 'pass p/a']],
  };
  for (const [name, [text, shown]] of Object.entries(whole)) {
    const { problems, ...found } = read(text);
    t.same({ shown: found.shown, problems }, { shown, problems: [] }, name);
  }
  t.equal(read('1..0 # SKIP needs root').skip, 'needs root');
});

t.test('reports that cannot be trusted', async (t) => {
  const broken = {
    'ok 1 a': /no plan/,
    'KTAP version 1': /no plan/,
    'KTAP version 1\n  1..1\n  ok 1 a\nok 1 p': /no plan/,
    '1..3\nok 1 a\nok 2 b': /the plan is 1..3, and 2 results came/,
    '1..1\nok 1 a\nok 2 b': /the plan is 1..1, and 2 results came/,
    '1..1\nok 1 a\nok 1 a': /no plan/,
    '1..2\nok 1 a\nok 1 a': /result 2 has the number 1/,
    '1..2\nok 1 a\nKTAP version 1\n1..1\nok 1 b': /the plan is 1..2, and 1 result came/,
    '1..1\nok 1 a\nBail out! no memory': /Bail out! no memory/,
  };
  for (const [text, problem] of Object.entries(broken)) t.match(read(text).problems, [problem], JSON.stringify(text));
});

t.test('a passing report never passes once it is cut short, or has lost a result', async (t) => {
  const lines = kunit.replaceAll('not ok', 'ok').split('\n');
  const passes = (some) => {
    const { cases, problems } = read(some.join('\n'));
    return cases.length > 0 && problems.length === 0 && cases.every(({ status }) => status !== 'fail');
  };
  t.ok(passes(lines));
  for (const [index, line] of lines.entries()) {
    t.notOk(passes(lines.slice(0, index)), `cut before ${line}`);
    // Nothing counts a test's parameters, so the loss of the last cannot be seen.
    if (/ok \d/.test(line) && !line.includes('16 bits')) t.notOk(passes(lines.toSpliced(index, 1)), `without ${line}`);
  }
});

t.test('among any lines, a failure shows and paths are unique', async (t) => {
  const line = fc
    .tuple(
      fc.constantFrom('', '  ', '    ', '# ', '# # '),
      fc.constantFrom('KTAP version 1', '1..1', '1..2', 'ok 1 a', 'ok 2 a', 'ok 1 # SKIP', '# Subtest: a', '---', 'x'),
    )
    .map((parts) => parts.join(''));
  fc.assert(
    fc.property(fc.array(line), fc.array(line), (before, after) => {
      const { cases } = read([...before, 'not ok 1 planted', ...after].join('\n'));
      const unique = new Set(cases.map(({ path }) => JSON.stringify(path))).size === cases.length;
      return unique && cases.some(({ status, path }) => status === 'fail' && path.at(-1) === 'planted');
    }),
    { numRuns: 2000 },
  );
  t.pass('for every sample');
});
