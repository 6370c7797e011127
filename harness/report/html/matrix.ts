import { counted } from '../../base/counted.js';
import type { TestResult } from '../../results/results.js';
import { type Grid, marks, notableRows, passedOf } from '../grid.js';
import { folded, type Html, html, table } from './markup.js';
import type { Page } from './test-card.js';

const maxRows = 40;

/** Each mark links to its test. In a long grid, rows that are the same in all cells are folded away. */
export function matrixSection(grid: Grid, page: Page): Html {
  const mark = (test?: TestResult): Html =>
    test &&
    html`<a class="${test.status}" href="#${page.anchor(test)}" title="${test.status}">${marks[test.status]}</a>`;
  const head = [
    'Test',
    ...grid.columns.map(
      (column) => html`${column.name.split(', ').map((part) => html`${part}<br>`)}<small>${passedOf(column)}</small>`,
    ),
  ];
  const some = (rows: Grid['rows']): Html =>
    html`<div class="grid">${table('', head, rows, ({ name, results }) => [name, ...results.map(mark)])}</div>`;
  const notable = new Set(notableRows(grid, maxRows));
  const rest = grid.rows.filter((row) => !notable.has(row));
  return [
    some([...notable]),
    rest.length > 0 && folded(counted(rest.length, notable.size > 0 ? 'other test' : 'test'), some(rest)),
  ];
}
