import { counted } from '../../base/counted.js';
import { formatDuration } from '../../host/progress.js';
import { countCases, leafCases } from '../../results/cases.js';
import { labelledNotes } from '../../results/notes.js';
import { cellLabel } from '../../results/reporter.js';
import type { CaseResult, FindingResult, QuietSetting, TestResult } from '../../results/results.js';
import { describeEnvironment } from '../environments.js';
import { metricsTable } from '../metrics-table.js';
import { failed } from '../summary.js';
import { badge, fileLink, folded, type Html, html, table } from './markup.js';
import { stepsBesideLog } from './steps.js';

export interface Page {
  /** The URL fragment of a test's card. */
  anchor(test: TestResult): string;
  /** Reads a file, and counts up to `room` characters of it. Undefined if it is absent or the page is full. */
  take(path: string, room: number): string | undefined;
}

/** How much of a log is shown, in characters. */
const logRoom = { failed: 2 ** 18, other: 2 ** 15 };

function finding(found: FindingResult): Html {
  const { kind, title, file, line, path, source, stack, step, count, excused, report } = found;
  const culprit = stack.find((frame) => file !== undefined && frame.file === file && frame.line === line);
  const frames = stack.map(
    (frame) =>
      html`<tr${frame === culprit && html` class="at"`}><td><code>${frame.function}${frame.module && ` [${frame.module}]`}</code></td><td><code>${frame.file && `${frame.file}:${frame.line}`}</code></td></tr>`,
  );
  const facts = [typeof step === 'number' ? `step ${step}` : step, count > 1 && `${count} times`, excused];
  const calls = html`<div class="box wide"><table class="stack">${frames}</table></div>`;
  const what = title.toLowerCase().startsWith(`${kind}: `) ? title.slice(kind.length + 2) : title;
  return html`<h3>${badge(excused ? 'plain' : 'fail', kind)} ${what} <small>${facts.filter(Boolean).join(', ')}</small></h3>
${file && html`<pre class="box source"><b>${path ?? file}:${line}</b>   ${source}</pre>`}
${stack.length > 0 && folded(`Stack, ${counted(stack.length, 'frame')}`, calls, !excused)}
${folded('The whole report', html`<pre class="box">${report}</pre>`, !excused && stack.length === 0)}`;
}

function cases(all: CaseResult[]): Html {
  const list = (some: CaseResult[]): Html =>
    table('ttt', ['', 'Case', ''], some, (it) => [
      badge(it.status),
      it.path.join(' › '),
      html`<pre>${it.message}</pre>`,
    ]);
  return [list(leafCases(all).filter(({ status }) => status === 'fail')), folded(countCases(all), list(all))];
}

function measured({ metrics, plots = [] }: TestResult, page: Page): Html {
  const { caption, head, rows } = metricsTable(metrics);
  const pictures = plots.map((path) => {
    const svg = page.take(path, Number.POSITIVE_INFINITY);
    if (svg === undefined) return html`<p>${fileLink(path)}</p>`;
    return html`<img src="data:image/svg+xml;base64,${Buffer.from(svg).toString('base64')}" alt="${path}">`;
  });
  const figures = table(`t${'n'.repeat(head.length - 2)}t`, head, rows, (row) => row);
  return html`<div class="plots">${pictures}</div>${folded(`${counted(rows.length, 'figure')}: ${caption}`, figures, rows.length <= 20)}`;
}

function facts(test: TestResult): Html {
  const { file, line, kernel, target, detectors, log, collected, again } = test;
  const setting = (it: QuietSetting): Html[] => [
    it.held ? badge('pass', 'held') : badge('skip', 'did not hold'),
    it.name,
    it.detail,
  ];
  const all: Record<string, Html> = {
    Spec: file && `${file}:${line}`,
    Kernel: describeEnvironment(test),
    Processor: target?.processor,
    'Command line': target?.cmdline && html`<code>${target.cmdline}</code>`,
    Tuning: table('ttt', ['', 'Setting', 'Read back'], target?.quiet ?? [], setting),
    Detectors: detectors.join(', '),
    Lacks: kernel?.lacks?.join(', '),
    Log: log && fileLink(log),
    Files: collected?.map((path) => html`${fileLink(path)}<br>`),
    Again: again && html`<code>${again}</code>`,
  };
  return html`<dl>${Object.entries(all).map(([name, value]) => value && html`<dt>${name}</dt><dd>${value}</dd>`)}</dl>`;
}

/** One line for a test, which opens to show its details. `named` adds the suite and the cell to the name. */
export function testCard(test: TestResult, page: Page, { open = false, named = true } = {}): Html {
  const { status, suite, name, message, findings, metrics, log } = test;
  const room = failed(test) ? logRoom.failed : logRoom.other;
  const text = log === undefined ? undefined : page.take(log, room);
  const gist = message?.split('\n').slice(0, 2).join(': ').slice(0, 200);
  const steps = text !== undefined && stepsBesideLog(test, text, room);
  return html`<details class="row test"${open && html` open`}><summary>${badge(status)}
<span class="name">${named ? html`${suite} › ${name} <small>${cellLabel(test)}</small>` : name}</span>
<small class="gist">${gist}</small><small class="time">${status !== 'skip' && formatDuration(test.durationMs)}</small></summary>
<div id="${page.anchor(test)}">${message && html`<pre class="box${failed(test) && ' harm'}">${message}</pre>`}
${labelledNotes(test).map((note) => html`<p class="faint">${note}</p>`)}${findings.map(finding)}${test.cases && cases(test.cases)}
${metrics.length > 0 && measured(test, page)}${steps && folded('Steps', steps, failed(test) || metrics.length === 0)}${facts(test)}</div></details>\n`;
}
