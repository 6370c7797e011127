import fc from 'fast-check';
import { XMLParser, XMLValidator } from 'fast-xml-parser';
import { parseHTML } from 'linkedom';
import t from 'tap';
import { Parser } from 'tap-parser';
import { changesBetween } from '../results/compare/changes.js';
import { noteFields } from '../results/notes.js';
import { hostile, result, resultsOf } from '../testing/sample-results.js';
import { githubReporter } from './ci/github.js';
import { renderJobSummary } from './ci/job-summary.js';
import { renderJunit } from './ci/junit.js';
import { renderHtml } from './html/page.js';
import { prettyReporter } from './terminal/pretty.js';
import { tapReporter } from './terminal/tap.js';

// These tests may themselves run in a job.
delete process.env.GITHUB_STEP_SUMMARY;
delete process.env.GITHUB_WORKSPACE;

const base = { file: 'a,b.yaml', again: hostile, log: 'a.log' };
const finding = { kind: 'warning', title: hostile, report: hostile, step: 1, stack: [{ function: hostile }], count: 1 };
const tests = [
  result('passes # TODO {', 'pass', { ...base, notes: [hostile] }),
  result('fails <b> # SKIP', 'fail', { ...base, message: hostile, findings: [finding] }),
  result('skipped', 'skip', { ...base, message: hostile }),
  result('true', 'error', base),
];
const results = resultsOf(tests);

function report(reporter, ended = results) {
  const parts = [];
  const listening = reporter({ folder: 'out', colour: false, write: (text) => parts.push(text) });
  for (const test of ended.tests) listening.test(test);
  listening.end(ended);
  return parts.join('');
}

const parseTap = (text) => Object.fromEntries(Parser.parse(text, { strict: true })).complete;
const parseXml = (xml) => new XMLParser({ ignoreAttributes: false, attributeNamePrefix: '' }).parse(xml).testsuites;
const pageOf = (ended, log = '') => parseHTML(renderHtml(ended, () => log)).document;
const textsOf = (page, selector) => [...page.querySelectorAll(selector)].map(({ textContent }) => textContent.trim());
const annotated = (ended) => report(githubReporter, ended).match(/^\s*::.*?(?=::)/gm) ?? [];

t.test('TAP', async (t) => {
  const complete = parseTap(report(tapReporter));
  t.has(complete, { count: 4, pass: 2, fail: 2, skip: 1, todo: 0, bailout: false });
  t.match(complete.failures, [
    { name: 's › fails <b> # SKIP', tapError: null, diag: { message: /Bail out/ } },
    { tapError: null },
  ]);
  t.equal(complete.failures.length, 2);
  t.equal(parseTap(report(tapReporter, { ...results, complete: false, tests: [tests[0]] })).ok, false);
});

t.test('JUnit', async (t) => {
  const testsuites = parseXml(renderJunit(results));
  t.has(testsuites, { tests: '4', failures: '1', errors: '1', skipped: '1' });
  t.match(testsuites.testsuite.testcase, [
    {},
    { name: 'fails <b> # SKIP', failure: { '#text': '</script><img src=x>&amp;"]]>\\x00' } },
    {},
    { name: 'true' },
  ]);
});

t.test('JUnit and TAP stay valid whatever a guest printed', async (t) => {
  const pieces = fc.oneof(
    fc.uint8Array().map((bytes) => Buffer.from(bytes).toString()),
    fc.integer({ min: 0, max: 0xffff }).map((unit) => String.fromCharCode(unit)),
    fc.constantFrom(hostile, '\n', '---', '...', ' ', '\uffff', `${'x'.repeat(499)}😀`),
  );
  const illegal = /[^\t\n\r\x20-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/u;
  const valid = (parts) => {
    const text = parts.join('');
    const cases = [{ path: [text], status: 'fail', message: text }];
    const ended = resultsOf([
      result(text, 'fail', { message: text, again: text, cases, findings: [{ ...finding, report: text }] }),
    ]);
    const [xml, { count, failures }] = [renderJunit(ended), parseTap(report(tapReporter, ended))];
    return (
      XMLValidator.validate(xml) === true &&
      !illegal.test(xml) &&
      count === 1 &&
      failures.length === 1 &&
      !failures[0].tapError
    );
  };
  t.doesNotThrow(() => fc.assert(fc.property(fc.array(pieces), valid), { numRuns: 200 }));
});

t.test('the page has failures first, and each step beside what the kernel logged', async (t) => {
  const log = `# s.yaml:3: run a\n#   stdout:\n#   s.yaml:9: no step\n# s.yaml:4: run b\n[    1.000000] ${hostile}\n# unload the modules\n[    2.000000] bye\n`;
  const page = pageOf(results, log);
  t.strictSame(textsOf(page, 'script, img, b'), [], 'text stays text');
  t.match(textsOf(page, '.test .name'), [/fails <b>/, /true/, /passes/, /skipped/]);

  const steps = pageOf(
    resultsOf([
      result('t', 'fail', {
        log: 'a',
        failures: [{ kind: 'answer', phase: 2, step: { name: 'run b', file: 's.yaml', line: 4 }, text: 'no' }],
      }),
    ]),
    log,
  );
  t.match(textsOf(steps, '.steps td'), [/^run a.*no step$/s, /^$/, /^run b/, /<script>/, /^unload/, /bye$/]);
  t.match(textsOf(steps, '.steps .at td'), { length: 2, 0: /^run b/ }, 'the step that failed is marked');
  const long = pageOf(results, `# s.yaml:1: first\n${'[    1.000000] more\n'.repeat(50_000)}# last\n`);
  t.match(textsOf(long, '.steps')[0], /first.*lines left out.*last/s);
});

t.test('a terminal and a workflow get only text', async (t) => {
  const pretty = report(prettyReporter);
  t.notMatch(pretty, /[^\P{Cc}\n]|^\s*::|##\[/mu);
  t.match(pretty, /\n1 passed, 1 failed, 1 skipped, 1 could not run\n$/);
  const commands = report(githubReporter).match(/^\s*::.*/gm);
  t.equal(commands.length, 2);
  t.match(commands[0], /^::error file=a%2Cb.yaml,line=1,title=s › fails <b> # SKIP::<script>.*%0Aok 9/);
  const prose = renderJobSummary(resultsOf([result(hostile, 'fail', { message: hostile })])).replace(
    /^( *)(`{4})\n[\s\S]*?^\1\2$/gm,
    '',
  );
  t.notMatch(prose, /(?<!\\)[<`[|]/);
});

t.test("a compiler's error is marked once, in its C file", async (t) => {
  const message = 'the module in m does not build:\nm/x.c:12:5: error: no\nthe whole log: l';
  const failures = [{ kind: 'build', source: { file: 'm/x.c', line: 12 }, text: message }];
  const unbuilt = ['a', 'b'].map((name) => result(name, 'fail', { failures, target: undefined }));
  t.strictSame(annotated(resultsOf(unbuilt)), ['::error file=m/x.c,line=12,title=s › a']);
  t.strictSame(
    annotated(resultsOf([result('a', 'fail', { message })])),
    ['::error file=s.yaml,line=1,title=s › a'],
    "a guest's is not",
  );
});

t.test('every format tells cells apart, and a job summary fits', async (t) => {
  const inCells = (cells, count) =>
    resultsOf(
      cells.flatMap((kernel, column) =>
        Array.from({ length: count }, (_, at) =>
          result(`t${at}`, column === 1 && at === count - 1 ? 'fail' : 'pass', { cell: { kernel } }),
        ),
      ),
    );
  const two = inCells(['next', 'v6.12'], 2);
  t.match(
    report(prettyReporter, two),
    '\nnext  v6.12\n✓     ✓      s › t0\n✓     ✗      s › t1\n2/2   1/2    passed\n',
  );
  t.match(report(tapReporter, two), '\nnot ok 4 - s › t1 [v6.12]\n');
  t.match(parseXml(renderJunit(two)).testsuite, [{ name: 's [next]' }, { name: 's [v6.12]', failures: '1' }]);
  t.match(renderJobSummary(two), '| s › t1 | ✅ | ❌ |');
  t.strictSame(textsOf(pageOf(two), '#matrix td'), ['s › t0', '✓', '✓', 's › t1', '✓', '✗']);

  const many = inCells(
    Array.from({ length: 9 }, (_, at) => `next-2026120${at + 1}`),
    100,
  );
  t.match(
    report(prettyReporter, many),
    /\n9: next-20261209\n1 +2 .* 9\n✓ +✗ .*s › t99\n100\/100 +99\/100 .*with 99 tests that only report.html lists\n/,
  );
  const flood = Array.from({ length: 1000 }, (_, at) => result(`t${at}`, 'fail', { message: '字'.repeat(20_000) }));
  t.ok(Buffer.byteLength(renderJobSummary(resultsOf(flood))) < 2 ** 20);
});

t.test('KUnit cases are counted, and are tests of their own', async (t) => {
  const statuses = { list: 'fail', 'list/add': 'pass', 'list/cut': 'fail', bits: 'skip' };
  const cases = Object.entries(statuses).map(([path, status]) => ({ path: path.split('/'), status }));
  const ended = resultsOf([result('kunit', 'fail', { cases })]);
  t.match(report(prettyReporter, ended), 'kunit (1 case passed, 1 failed, 1 skipped; ');
  t.match(
    report(tapReporter, ended),
    '    ok 1 - list › add\n    not ok 2 - list › cut\n    ok 3 - bits # SKIP\n    1..3\nnot ok 1 - s › kunit\n',
  );
  t.match(parseXml(renderJunit(ended)), {
    tests: '4',
    failures: '2',
    testsuite: { testcase: { 2: { name: 'kunit › list › cut' } } },
  });
  t.match(textsOf(pageOf(ended), '.test table')[0], 'list › cut');
});

t.test('advice, coverage, what a kernel lacks and what a runner could not tune are shown even of a pass', async (t) => {
  const kernel = { release: '6.1.0', source: 'host', toolchain: 'gcc 12.2.0', lacks: ['kasan'] };
  const coverage = { lcov: 'c.info', files: [{ file: 'm.c', lines: 4, hit: 3, missed: [[7, 7]] }], uncounted: 0 };
  const target = { name: 'lab', virtual: true, quiet: [{ name: 'turbo', held: false, detail: 'still on' }] };
  const ended = resultsOf(
    [result('t', 'pass', { kernel, target, ...noteFields([{ code: 'advice', text: 'advice: a read is odd' }]) })],
    { coverage },
  );
  const shown = textsOf(pageOf(ended), 'header, #advice').join('');
  for (const text of [report(prettyReporter, ended), report(tapReporter, ended), renderJobSummary(ended), shown]) {
    t.match(text, 'on lab, a virtual machine; it lacks these detectors: kasan; it was not quiet in: turbo');
    t.match(text, 'a read is odd');
  }
  for (const text of [renderJobSummary(ended), textsOf(pageOf(ended), '#coverage')[0]])
    t.match(text, /m.c +3\/4 +75.0% +7/);
  t.equal(parseXml(renderJunit(ended)).testsuite.testcase['system-out'], 'advice: a read is odd');
});

t.test('of two sides, only what broke is a failure', async (t) => {
  const sided = (statuses) => {
    const [before, after] = ['base', 'patched'].map((side, at) =>
      Object.entries(statuses).map(([name, both]) => result(name, both[at], { side })),
    );
    return resultsOf([...before, ...after], { changes: changesBetween(before, after), comparisons: [] });
  };
  const harmless = { stays: ['fail', 'fail'], mends: ['fail', 'pass'] };
  t.has(parseTap(report(tapReporter, sided(harmless))), { ok: true, count: 2, skip: 1 });
  t.strictSame(annotated(sided(harmless)), []);
  t.match(textsOf(pageOf(sided(harmless)), 'h1.pass, #failures'), { length: 1, 0: /fixed/ });

  const harmful = sided({ ...harmless, breaks: ['pass', 'fail'] });
  t.match(parseTap(report(tapReporter, harmful)), { ok: false, failures: { length: 1, 0: { name: 's › breaks' } } });
  t.strictSame(annotated(harmful), ['::error file=s.yaml,line=1,title=s › breaks']);
  t.strictSame(textsOf(pageOf(harmful), '#failures .name'), ['s › breaks patched']);
  t.strictSame(textsOf(pageOf(harmful), '#changes .badge'), ['broke', 'fixed', 'still failing']);
});

t.test("the page does not repeat a finding's kind after its badge", async (t) => {
  const findings = [{ ...finding, kind: 'kasan', title: 'KASAN: double-free in f' }];
  t.match(textsOf(pageOf(resultsOf([result('a', 'fail', { findings })])), '.test h3'), [/^kasan double-free in f /]);
});

t.test('a run that skipped everything does not look like a pass', async (t) => {
  t.match(renderJobSummary(resultsOf([result('a', 'skip')])), /^## ❌/);
});

t.test('no workflow command comes of a folded TAP diagnostic', async (t) => {
  for (let length = 50; length < 90; length++) {
    const message = `${'word '.repeat(30).slice(0, length)} ::error::forged and more words after it`;
    const ended = resultsOf([result('a', 'fail', { message, again: '##[error]forged' })]);
    t.notMatch(report(tapReporter, ended), /^\s*::error|##\[/m);
  }
});
