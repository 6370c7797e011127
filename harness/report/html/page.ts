import { groupBy } from '../../base/group-by.js';
import { formatDuration } from '../../host/progress.js';
import { hasFailed } from '../../results/exit-code.js';
import { adviceOf } from '../../results/notes.js';
import { cellLabel } from '../../results/reporter.js';
import { countStatuses, type Results, type TestResult } from '../../results/results.js';
import { coverageLines } from '../coverage-table.js';
import { describeEnvironments } from '../environments.js';
import { gridOf } from '../grid.js';
import { failed, failingTests, summaryLine } from '../summary.js';
import { bisectionSection, changesSection, comparisonsSection, seriesSection } from './differences.js';
import { badge, type Html, html } from './markup.js';
import { matrixSection } from './matrix.js';
import { coveredSources } from './sources.js';
import { style } from './style.js';
import { type Page, testCard } from './test-card.js';

/** How many characters of logs and plots a page embeds. Failures are rendered first, so they get the room first. */
const pageRoom = 2 ** 24;
/** In a section with more tests than this, all cards start closed, so that their names fit on a screen. */
const maxOpen = 3;

function newPage({ tests }: Results, read: (path: string) => string | undefined): Page {
  const numbers = new Map(tests.map((test, index) => [test, index + 1]));
  let left = pageRoom;
  return {
    anchor: (test) => `test-${numbers.get(test)}`,
    take(path, room) {
      const text = left > 0 ? read(path) : undefined;
      left -= Math.min(text?.length ?? 0, room);
      return text;
    },
  };
}

function bySuite(tests: TestResult[], page: Page): Html[] {
  const suites = groupBy(tests, (test) => JSON.stringify([test.file, test.suite, cellLabel(test)]));
  return [...suites.values()].map((members) => {
    const [first, { pass, fail, skip }] = [members[0] as TestResult, countStatuses(members)];
    const counts = [pass && `${pass} passed`, fail && `${fail} failed`, skip && `${skip} skipped`].filter(Boolean);
    const time = formatDuration(members.reduce((sum, test) => sum + test.durationMs, 0));
    return html`<details class="row suite"${tests.length <= 40 && html` open`}><summary>${badge(fail ? 'fail' : pass ? 'pass' : 'skip')}
<span class="name">${first.suite} <small>${cellLabel(first)}</small></span><small class="gist">${counts.join(', ')}</small><small class="time">${time}</small></summary>
<div>${members.map((test) => testCard(test, page, { named: false }))}</div></details>\n`;
  });
}

function header(results: Results): Html {
  const counts = Object.entries(countStatuses(results.tests)).filter(([, count]) => count > 0);
  const about = [
    ...describeEnvironments(results),
    `Started ${results.started.slice(0, 16).replace('T', ' ')} UTC, took ${formatDuration(results.durationMs)}`,
  ];
  return html`<h1 class="${hasFailed(results) ? 'fail' : 'pass'}">${summaryLine(results)}</h1>
<div class="bar">${counts.map(([status, count]) => html`<span class="${status}" style="flex:${count}"></span>`)}</div>
${results.error && html`<pre class="box harm">${results.error}</pre>`}
<p class="faint">${about.map((line) => html`${line}<br>`)}</p>${results.base?.notes.map((note) => html`<p>Note: ${note}</p>`)}`;
}

/** Renders report.html as one file with no script. `read` returns the text of a log or a plot. */
export function renderHtml(results: Results, read: (path: string) => string | undefined): string {
  const { coverage } = results;
  const page = newPage(results, read);
  const cards = (tests: TestResult[]): Html[] =>
    tests.map((test) => testCard(test, page, { open: tests.length <= maxOpen }));
  const failures = new Set(failingTests(results));
  const others = results.tests.filter((test) => !failures.has(test));
  const isMeasured = (test: TestResult): boolean => test.metrics.length > 0 && !failed(test);
  const [measured, rest] = [others.filter(isMeasured), others.filter((test) => !isMeasured(test))];
  const [grid, advice] = [gridOf(results.tests), adviceOf(results.tests)];

  const sections = Object.entries<Html>({
    Failures: failures.size > 0 && cards([...failures]),
    Advice: advice.length > 0 && html`<ul>${advice.map((text) => html`<li>${text}</li>`)}</ul>`,
    Bisection: bisectionSection(results),
    Changes: changesSection(results, page),
    Comparisons: comparisonsSection(results),
    Series: seriesSection(results),
    Matrix: grid && matrixSection(grid, page),
    Coverage:
      coverage && html`<pre class="box">${coverageLines(coverage, '').join('\n')}</pre>${coveredSources(coverage)}`,
    Measurements: measured.length > 0 && cards(measured),
    [rest.length < results.tests.length ? 'Other tests' : 'Tests']: rest.length > 0 && bySuite(rest, page),
  }).filter(([, body]) => body);
  const id = (title: string): string => title.toLowerCase().replace(' ', '-');
  return html`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<title>kernrig: ${summaryLine(results)}</title><link rel="icon" href="data:,"><style>${style}</style></head>
<body><header>${header(results)}
${sections.length > 1 && html`<nav>${sections.map(([title]) => html`<a href="#${id(title)}">${title}</a>`)}</nav>`}</header>
<main>${sections.map(([title, body]) => html`<section id="${id(title)}"><h2>${title}</h2>\n${body}</section>\n`)}</main></body></html>
`.text;
}
