import { counted } from '../../base/counted.js';
import type { TestResult } from '../../results/results.js';
import { type Grid, marks, notableRows, passedOf } from '../grid.js';
import { type Content, folded, html, table } from './markup.js';
import type { Page } from './test-card.js';

const mostRows = 40;

/** Tests against cells; each mark leads to its test. Rows that are the same everywhere are folded away if there are many. */
export function matrix(grid: Grid, page: Page): Content {
  const mark = (test?: TestResult): Content =>
    test &&
    html`<a class="${test.status}" href="#${page.anchor(test)}" title="${test.status}">${marks[test.status]}</a>`;
  const head = [
    'Test',
    ...grid.columns.map(
      (column) => html`${column.name.split(', ').map((part) => html`${part}<br>`)}<small>${passedOf(column)}</small>`,
    ),
  ];
  const some = (rows: Grid['rows']): Content =>
    html`<div class="grid">${table(
      '',
      head,
      rows.map(({ name, results }) => [name, ...results.map(mark)]),
    )}</div>`;
  const notable = new Set(notableRows(grid, mostRows));
  const rest = grid.rows.filter((row) => !notable.has(row));
  return [
    some([...notable]),
    rest.length > 0 && folded(counted(rest.length, notable.size > 0 ? 'other test' : 'test'), some(rest)),
  ];
}
