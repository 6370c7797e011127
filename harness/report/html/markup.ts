import { printable } from '../../base/printable.js';

/** Text that is HTML already. */
export class Markup {
  constructor(readonly text: string) {}
}

export type Html = Markup | string | number | undefined | false | Html[];

function render(content: Html): string {
  if (Array.isArray(content)) return content.map(render).join('');
  if (content instanceof Markup) return content.text;
  if (content === undefined || content === false) return '';
  return printable(String(content)).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** A template tag that escapes every value except `Markup`. */
export function html(parts: TemplateStringsArray, ...values: Html[]): Markup {
  return new Markup(parts.map((part, index) => part + render(values[index])).join(''));
}

/** `kinds` has a letter for each column: `t` for text or `n` for a number. A table without rows is left out. */
export function table<Row>(kinds: string, head: Html[], rows: readonly Row[], cellsOf: (row: Row) => Html[]): Html {
  if (rows.length === 0) return false;
  const aligned = (column: number): Html => kinds[column] === 'n' && html` class="n"`;
  const body = rows.map((row) => html`<tr>${cellsOf(row).map((it, at) => html`<td${aligned(at)}>${it}</td>`)}</tr>\n`);
  return html`<div class="wide"><table><thead><tr>${head.map((cell, at) => html`<th${aligned(at)}>${cell}</th>`)}</tr></thead>
<tbody>${body}</tbody></table></div>`;
}

export function badge(tone: 'pass' | 'fail' | 'skip' | 'error' | 'plain', word: string = tone): Markup {
  return html`<span class="badge ${tone}">${word}</span>`;
}

export function folded(title: Html, body: Html, open = false): Markup {
  return html`<details class="fold"${open && html` open`}><summary>${title}</summary>${body}</details>`;
}

/** A link to a file in the results folder. */
export function fileLink(path: string, label: string = path): Markup {
  return html`<a href="./${printable(path).split('/').map(encodeURIComponent).join('/')}">${label}</a>`;
}
