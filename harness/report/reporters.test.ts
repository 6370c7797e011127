import { XMLParser, XMLValidator } from 'fast-xml-parser';
import t from 'tap';
import { Parser } from 'tap-parser';
import { githubReporter } from './github.js';
import { renderHtml } from './html.js';
import { renderJunit } from './junit.js';
import { prettyReporter } from './pretty.js';
import { tapReporter } from './tap.js';

const hostile = '<script>&amp;"]]>\x00\x1b[2J\ud800\r\nok 9\n  ...\nBail out!\n::error::x ##[error]y # SKIP {';
const base = {
  id: 'i',
  suite: 's',
  file: 'a,b.yaml',
  line: 1,
  durationMs: 5,
  notes: [],
  detectors: [],
  findings: [],
  metrics: [],
  again: hostile,
};
const finding = { kind: 'warning', title: hostile, report: hostile, step: 1, stack: [{ function: hostile }], count: 1 };
const tests = [
  { ...base, name: 'passes # TODO {', status: 'pass', notes: [hostile] },
  { ...base, name: 'fails <b> # SKIP', status: 'fail', message: hostile, findings: [finding] },
  { ...base, name: 'skipped', status: 'skip', message: hostile },
  { ...base, name: 'true', status: 'error', message: 'no QEMU' },
];
const results = { version: 1, complete: true, started: '', durationMs: 20, tests };

function report(reporter, ended = results) {
  const parts = [];
  const listening = reporter({ folder: 'out', colour: false, write: (text) => parts.push(text) });
  for (const test of ended.tests) listening.test(test);
  listening.end(ended);
  return parts.join('');
}

const parseTap = (text) => Object.fromEntries(Parser.parse(text, { strict: true })).complete;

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
  const xml = renderJunit(results);
  t.equal(XMLValidator.validate(xml), true);
  t.notMatch(xml, /[^\P{Cc}\t\n]|\p{Cs}/u);
  const { testsuites } = new XMLParser({ ignoreAttributes: false, attributeNamePrefix: '' }).parse(xml);
  t.has(testsuites, { tests: '4', failures: '1', errors: '1', skipped: '1' });
  t.match(testsuites.testsuite.testcase, [
    {},
    { name: 'fails <b> # SKIP', failure: { '#text': '<script>&amp;"]]>\\x00' } },
    {},
    { name: 'true' },
  ]);
});

t.test('HTML', async (t) => {
  const html = renderHtml(results);
  t.notMatch(html, /<script|<b> #/);
  t.ok(html.indexOf('fails &#60;b&#62;') < html.indexOf('passes'), 'failures come first');
});

t.test('a terminal and a workflow get only text', async (t) => {
  const pretty = report(prettyReporter);
  t.notMatch(pretty, /[^\P{Cc}\n]|^\s*::|##\[/mu);
  t.match(pretty, /\n1 passed, 1 failed, 1 skipped, 1 could not run\n$/);
  const commands = report(githubReporter).match(/^\s*::.*/gm);
  t.equal(commands.length, 2);
  t.match(commands[0], /^::error file=a%2Cb.yaml,line=1,title=s › fails <b> # SKIP::<script>.*%0Aok 9/);
});
