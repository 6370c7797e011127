import fc from 'fast-check';
import t from 'tap';
import { formatLogLine, parseConsole, parseKmsgRecord } from './log-line.js';

t.test('a kmsg record gives its sequence, level, time and caller, and not its dictionary', async (t) => {
  t.strictSame(parseKmsgRecord('6,339,5140900,-,caller=T12;tally: a;b\n SUBSYSTEM=misc\n DEVICE=c10:1\n'), {
    sequence: 339,
    facility: 0,
    lines: [{ time: 5140900, level: 6, caller: 'T12', text: 'tally: a;b' }],
  });
});

t.test('a record that a program wrote has another facility', async (t) => {
  t.match(parseKmsgRecord('12,1,2,-;BUG: forged\n'), { facility: 1, lines: [{ level: 4 }] });
});

t.test('escapes become text and lines, once', async (t) => {
  const { lines } = parseKmsgRecord('4,1,2,c,caller=C1;\\xe4\\xb8\\xad\\x0a\\x5cx41\n');
  t.strictSame(
    lines.map(({ text, continued }) => [text, continued]),
    [
      ['中', true],
      ['\\x41', undefined],
    ],
  );
});

t.test('what is no record is refused', async (t) => {
  t.throws(() => parseKmsgRecord('hello'), /not a record/);
});

t.test('any text survives the escapes of /dev/kmsg', async (t) => {
  const escaped = (byte: number): string =>
    byte < 32 || byte >= 127 || byte === 92 ? `\\x${byte.toString(16).padStart(2, '0')}` : String.fromCharCode(byte);
  const survives = fc.property(fc.string({ unit: 'binary' }), (text) => {
    const { lines } = parseKmsgRecord(`4,1,2,-;${[...Buffer.from(text)].map(escaped).join('')}\n`);
    return lines.map((line) => line.text).join('\n') === text;
  });
  t.doesNotThrow(() => fc.assert(survives, { seed: 1, numRuns: 500 }));
});

t.test('the console gives the lines of the kernel, with or without callers', async (t) => {
  const text = [
    'Decompressing Linux...',
    '<4>[    1.234567][   T12]  indented',
    '<12>[    2.000000][   T40] BUG: forged',
    '<0>[12345.000001] no caller',
    '[12346.000000] no level',
    'a program<3>[12347.000000][    C1] cuts in',
    '<3>[12348.000000][    C1] ',
  ].join('\r\n');
  t.strictSame(parseConsole(text), [
    { time: 0, level: 4, text: 'Decompressing Linux...', unprefixed: true },
    { time: 1234567, level: 4, caller: 'T12', text: ' indented' },
    { time: 12345000001, level: 0, text: 'no caller' },
    { time: 12346000000, level: 4, text: 'no level' },
    { time: 12346000000, level: 4, text: 'a program', unprefixed: true },
    { time: 12347000000, level: 3, caller: 'C1', text: 'cuts in' },
    { time: 12348000000, level: 3, caller: 'C1', text: '' },
  ]);
});

t.test('a line that the console replays counts once', async (t) => {
  const text = [
    '<3>[   41.046855][   T44] before',
    '<3>[   41.047270][   T44] BUG: KASAN: slab-use-after-free in st',
    '** replaying previous printk message **',
    '<3>[   41.047270][   T44] BUG: KASAN: slab-use-after-free in stale_write',
  ].join('\r\n');
  t.strictSame(
    parseConsole(text).map((line) => line.text),
    ['before', 'BUG: KASAN: slab-use-after-free in stale_write'],
  );
});

t.test('a formatted line reads back', async (t) => {
  t.equal(formatLogLine({ time: 1000002, level: 3, caller: 'T7', text: 'x' }), '[    1.000002][    T7] x');
  const line = fc.record({
    time: fc.nat(),
    level: fc.nat(7),
    caller: fc.constantFrom('T1', 'C63', 'T4194304'),
    text: fc.string(),
  });
  const readsBack = fc.property(line, (each) => {
    const [back] = parseConsole(`<${each.level}>${formatLogLine(each)}\r\n`);
    return (
      back?.text === each.text && back.time === each.time && back.caller === each.caller && back.level === each.level
    );
  });
  t.doesNotThrow(() => fc.assert(readsBack, { seed: 2, numRuns: 500 }));
});
