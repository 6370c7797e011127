import { stripVTControlCharacters } from 'node:util';
import fc from 'fast-check';
import t from 'tap';
import { printableInCi } from './printable.js';
import { textTable } from './text-table.js';

t.test('columns are aligned by their width on a terminal', async (t) => {
  const rows = [
    ['名前', '1', '', 'a\tb'],
    ['\x1b[31mx\x1b[39m', '100', '', ''],
  ];
  t.same(textTable(rows, { right: [1], separator: ' | ' }).map(stripVTControlCharacters), [
    '名前 |   1 |  | a b',
    'x    | 100 |  |',
  ]);
});

t.test('any escaped text makes one line for each row', async () => {
  const cell = fc
    .oneof(fc.string({ unit: 'binary' }), fc.string({ unit: 'binary-ascii' }), fc.string({ unit: 'grapheme' }))
    .map(printableInCi);
  const rows = fc.array(fc.tuple(cell, cell), { minLength: 1 });
  fc.assert(
    fc.property(rows, (it) =>
      textTable([...it, ['a', 'end']])
        .at(-1)
        ?.endsWith('end'),
    ),
    { numRuns: 500 },
  );
});
