import { printable } from '../../base/printable.js';

/** Text that is HTML already. */
export class Markup {
  constructor(readonly text: string) {}
}

export type Content = Markup | string | number | undefined | false | Content[];

function render(content: Content): string {
  if (Array.isArray(content)) return content.map(render).join('');
  if (content instanceof Markup) return content.text;
  if (content === undefined || content === false) return '';
  return printable(String(content)).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** A template in which every value is text, unless it is itself such a template. */
export function html(parts: TemplateStringsArray, ...values: Content[]): Markup {
  return new Markup(parts.map((part, index) => part + render(values[index])).join(''));
}

/** A table whose columns are aligned as `kinds` says: `t` for text and `n` for a number. Nothing without rows. */
export function table(kinds: string, head: Content[], rows: Content[][]): Content {
  const aligned = (column: number): Content => kinds[column] === 'n' && html` class="n"`;
  const body = rows.map((row) => html`<tr>${row.map((cell, at) => html`<td${aligned(at)}>${cell}</td>`)}</tr>\n`);
  return (
    rows.length > 0 &&
    html`<div class="wide"><table><thead><tr>${head.map((cell, at) => html`<th${aligned(at)}>${cell}</th>`)}</tr></thead>
<tbody>${body}</tbody></table></div>`
  );
}

/** A word in the colour of a status. */
export function badge(tone: 'pass' | 'fail' | 'skip' | 'error' | 'plain', word: string = tone): Markup {
  return html`<span class="badge ${tone}">${word}</span>`;
}

/** Something that opens on a click. */
export function folded(title: Content, body: Content, open = false): Markup {
  return html`<details class="fold"${open && html` open`}><summary>${title}</summary>${body}</details>`;
}

/** A link to a file beside the page. */
export function beside(path: string, label: string = path): Markup {
  return html`<a href="./${printable(path).split('/').map(encodeURIComponent).join('/')}">${label}</a>`;
}
