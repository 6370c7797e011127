import t from 'tap';
import { parseSchema, readJsonLines, readMatches } from './reading.js';

const read = (text, parse) => readMatches(text, parseSchema.parse(parse));

t.test('JSON lines, among other lines', async (t) => {
  const text =
    'starting\n{"metric":"a","value":1}\r\n\n {"metric":"b","unit":"op/s","value":2.5,"params":{"k":3},"better":"higher"}';
  t.strictSame(readJsonLines(text), [
    { metric: 'a', unit: '', value: 1, params: {}, better: 'lower' },
    { metric: 'b', unit: 'op/s', value: 2.5, params: { k: 3 }, better: 'higher' },
  ]);
});

t.test('a damaged sample is never passed over', async (t) => {
  for (const [line, message] of [
    ['{"metric":"a","val', 'line 2 of stdout is not JSON'],
    ['done{"metric":"a","value":1}', 'is not JSON'],
    ['{"metric":"a","value":nan}', 'is not JSON'],
    ['{"metric":"a","value":1e999}', '"value" must be a finite number'],
    ['{"metric":"a","value":"1"}', '"value" must be a finite number'],
    ['{"metric":"a","value":null}', '"value" must be a finite number'],
    ['{"value":1}', '"metric" must be a name'],
    ['{"metric":"a","value":1,"units":"ns"}', 'unknown key "units"'],
    ['{"metric":"a","value":1,"better":"more"}', '"better" must be "lower" or "higher"'],
    ['{"metric":"a","value":1,"params":{"k":[1]}}', '"params.k" must be a plain value'],
    ['[{"metric":"a","value":1}]', 'is no object'],
  ])
    t.throws(() => readJsonLines(`{"metric":"a","value":1}\n${line}\n`), { message }, line);
});

t.test('a pattern with a value', async (t) => {
  t.strictSame(
    read('get k=10 5.5 us\nnoise\nput k=010 7 ns', '^(?<metric>\\w+) k=(?<k>\\d+) (?<value>\\S+) (?<unit>\\w+)$'),
    [
      { metric: 'get', unit: 'us', value: 5.5, params: { k: 10 }, better: 'lower' },
      { metric: 'put', unit: 'ns', value: 7, params: { k: '010' }, better: 'lower' },
    ],
  );
  t.strictSame(read('9', { pattern: '(?<value>\\d)', metric: 'rate', unit: 'MB/s', better: 'higher' }), [
    { metric: 'rate', unit: 'MB/s', value: 9, params: {}, better: 'higher' },
  ]);
  for (const figure of ['', 'nan', '0x10', '1,000'])
    t.throws(() => read(`took ${figure}.`, 'took (?<value>.*)\\.'), { message: 'not a decimal number' }, figure);
});

t.test('a pattern whose groups are metrics', async (t) => {
  t.match(read('92 120 480', { pattern: '\\d+ (?<kernel>\\d+) (?<user>\\d+)', unit: 'ns' }), [
    { metric: 'kernel', value: 120, unit: 'ns' },
    { metric: 'user', value: 480, unit: 'ns' },
  ]);
});
