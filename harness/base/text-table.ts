import { getBorderCharacters, table } from 'table';

export interface TableLayout {
  /** The indexes of the columns that are aligned to the right. */
  right?: number[];
  /** The text between two columns. The default is two spaces. */
  separator?: string;
}

/**
 * Aligns cells in columns by their width on a terminal, and returns one line for each row. All rows must have the
 * same length. Cells may be coloured, so the caller must escape text from outside with `printable`.
 */
export function textTable(rows: string[][], { right = [], separator = '  ' }: TableLayout = {}): string[] {
  // The library would break a row at a newline, and rejects tabs.
  const cells = rows.map((row) => row.map((cell) => cell.replace(/[\t\n]/g, ' ')));
  const text = table(cells, {
    border: { ...getBorderCharacters('void'), bodyJoin: separator },
    columnDefault: { paddingLeft: 0, paddingRight: 0 },
    columns: Object.fromEntries(right.map((column) => [column, { alignment: 'right' }])),
    drawHorizontalLine: () => false,
  });
  return text.split('\n', rows.length).map((line) => line.trimEnd());
}
