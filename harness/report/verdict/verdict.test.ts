import t from 'tap';
import { exitCodeOf, runProblem } from '../../results/exit-code.js';
import { verdictLines, verdictMarkdown, verdictText } from './verdict.js';

function resultsWith(text) {
  const which = { id: 'a', suite: text, name: text, cell: { cmdline: text } };
  const kernel = { release: '7.3', source: text, toolchain: text };
  const target = { name: 'qemu', accel: 'tcg', virtual: true };
  const test = {
    ...which,
    file: text,
    kernel,
    target,
    findings: [],
    metrics: [],
    log: 'a.log',
    again: `kernrig run ${text}`,
  };
  const sides = { base: 123456789012, patched: 987654321098 };
  return {
    complete: true,
    durationMs: 1,
    tests: [
      { ...test, side: 'base', status: 'pass' },
      { ...test, side: 'patched', status: 'fail', message: text },
    ],
    changes: [{ ...which, change: 'broke', newFindings: [text] }],
    comparisons: [
      { ...which, ...sides, metric: text, params: {}, unit: text, clock: 'wall', rounds: 10, verdict: 'inconclusive' },
    ],
    validation: {
      title: text,
      patches: [{ subject: text, status: 'fail', message: text, checkpatch: [{ level: 'error', message: text }] }],
      builds: [
        {
          toolchain: text,
          text: sides,
          image: { name: 'bzImage', ...sides },
          functions: [{ name: text, ...sides }],
          warnings: [{ file: text, message: text }],
          uncompiled: [text],
        },
      ],
      notes: [text],
    },
  };
}

t.test('the reply keeps within 72 columns', async (t) => {
  const width = (line) => line.length + (line.match(/源/g)?.length ?? 0);
  for (const text of ['plain', 'word '.repeat(50), 'x'.repeat(200), '源'.repeat(90), '\ta\t'.repeat(40)]) {
    const reply = verdictText(resultsWith(text));
    t.strictSame(
      reply.split('\n').filter((line) => width(line) > 72 || /\t| $/.test(line)),
      [],
      text.slice(0, 9),
    );
    t.match(reply, /123,456,789,012 +987,654,321,098 +\+700% +inconclusive\n/, 'with its figures in a row');
  }
  t.match(verdictText(resultsWith('plain')), /^[ -~\n]+$/, 'and is ASCII');
  t.notMatch(verdictText(resultsWith('plain')), /again:|a\.log/, "with none of this computer's paths");
});

t.test('text from a patch or a guest stays text', async (t) => {
  const results = resultsWith('<img src=x> [a](b) @all #1 | `c`\n```\n# d\n::error::e \x1b[2J');
  const outsideFences = verdictMarkdown(results).replace(/^ {2}(````)\n( {2}.*\n)*? {2}\1$/gm, '');
  t.notMatch(outsideFences, /(?<!\\)[<[`]|@all|#1|^# d/m);
  t.match(outsideFences, /\\<img src=x\\> \\\[a\\\]/);
  for (const row of outsideFences.match(/^\| .*inconclusive \|$/gm)) t.equal(row.match(/(?<!\\)\|/g).length, 6);
  for (const text of [verdictMarkdown(results), verdictText(results), verdictLines(results, 'out').join('\n')])
    t.notOk(text.includes('\x1b'));
  t.notMatch(verdictLines(results, 'out').join('\n'), /^\s*::/m);
});

t.test('a series that no kernel of the run compiled is no pass', async (t) => {
  const { tests, validation, ...rest } = resultsWith('a.c');
  const resultsOf = (...reached) => ({
    ...rest,
    tests: tests.map((test) => ({ ...test, status: 'pass' })),
    changes: [],
    validation: {
      ...validation,
      patches: [],
      builds: reached.map((it) => ({ ...validation.builds[0], remedies: { 'a.c': 'needs CONFIG_A=y' }, reached: it })),
    },
  });
  t.throws(() => exitCodeOf(resultsOf(false, false)), { message: /a\.c needs CONFIG_A=y\n.*kconfig/ });
  t.equal(runProblem(resultsOf(false)).exitCode, 2);
  t.match(verdictText(resultsOf(false)), /nothing\sof\sthe\sseries\swas\scompiled/);
  t.equal(exitCodeOf(resultsOf(false, true)), 0, 'one is enough');
});
