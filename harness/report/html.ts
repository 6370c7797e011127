import { formatDuration } from '../host/progress.js';
import type { FindingResult, Results, TestResult } from '../run/results.js';
import { describeFinding } from '../run/verdict.js';
import { explanation, formatFrame } from './explanation.js';
import { metricsTable } from './metrics-table.js';
import { benches, summary } from './pretty.js';
import { printable } from './printable.js';
import { fullName } from './reporter.js';

class Markup {
  constructor(readonly text: string) {}
}

type Content = Markup | string | undefined | false | Content[];

function render(content: Content): string {
  if (Array.isArray(content)) return content.map(render).join('');
  if (content instanceof Markup) return content.text;
  return printable(content || '').replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** A template in which every value is text, unless it is itself such a template. */
function html(parts: TemplateStringsArray, ...values: Content[]): Markup {
  return new Markup(parts.map((part, index) => part + render(values[index])).join(''));
}

const style = new Markup(`
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif; }
body { max-width: 70rem; margin: 2rem auto; padding: 0 1rem; }
details { padding: .2rem 0; } details details, details > p, details > pre { margin-left: 1.2rem; }
summary { cursor: pointer; } small { opacity: .7; }
pre { overflow-x: auto; padding: .6rem; background: #8881; font-size: 13px; }
table, img { margin: .5rem 0 .5rem 1.2rem; max-width: 95%; } caption, tr > :first-child { text-align: left; }
th, td { padding: 0 .6rem; text-align: right; font-variant-numeric: tabular-nums; }
b { display: inline-block; width: 3rem; } .pass { color: #2a8f3f; } .fail, .error { color: #dc3b3b; } .skip { color: #b08000; }
`);

function finding(found: FindingResult): Markup {
  return html`<details><summary>${describeFinding(found)} <small>${found.excused}</small></summary>
${found.stack.length > 0 && html`<pre>${found.stack.map(formatFrame).join('\n')}</pre>`}<pre>${found.report}</pre></details>`;
}

const link = (path: string): string => `./${path.split('/').map(encodeURIComponent).join('/')}`;

function measured({ metrics, plots = [] }: TestResult): Markup {
  const { caption, head, rows } = metricsTable(metrics);
  return html`${plots.map((path) => html`<img src="${link(path)}" alt="${path}" loading="lazy">`)}
<table><caption>${caption}</caption><tr>${head.map((cell) => html`<th>${cell}</th>`)}</tr>
${rows.map((row) => html`<tr>${row.map((cell) => html`<td>${cell}</td>`)}</tr>\n`)}</table>`;
}

const failed = ({ status }: TestResult): boolean => status === 'fail' || status === 'error';

function test(result: TestResult): Markup {
  const { status, message, notes, findings, log, again, detectors } = result;
  return html`<details${failed(result) && html` open`}>
<summary><b class="${status}">${status}</b> ${fullName(result)} <small>${formatDuration(result.durationMs)}</small></summary>
${message && html`<pre>${explanation(result).join('\n')}</pre>`}${notes.map((note) => html`<p>${note}</p>`)}${findings.map(finding)}${result.metrics.length > 0 && measured(result)}
<p>${log && html`<a href="${link(log)}">log</a> `}<code>${again}</code>
${detectors.length > 0 && html`<br><small>detectors: ${detectors.join(', ')}</small>`}</p></details>\n`;
}

/** The text of report.html: one file, with the failures first. */
export function renderHtml(results: Results): string {
  const tests = results.tests.toSorted((a, b) => Number(failed(b)) - Number(failed(a)));
  return html`<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>kernrig: ${summary(results)}</title><style>${style}</style>
<h1>${summary(results)}</h1>
<p>${[...benches(results), results.error, results.started].map((line) => line && html`${line}<br>`)}</p>
${tests.map(test)}</html>
`.text;
}
