import { counted } from '../../base/counted.js';
import { testKey } from '../../results/compare/changes.js';
import { describeRuns } from '../../results/compare/collapse-sides.js';
import { describeClock, formatFigure, formatSeries, formatSigned } from '../../results/metric.js';
import { cellLabel } from '../../results/reporter.js';
import { type Change, type MetricComparison, onSide, type Results } from '../../results/results.js';
import { type BothSides, type BuildChange, describeUncompiled, type PatchResult } from '../../results/validation.js';
import { cellName } from '../../spec/project/cell.js';
import { byVerdict, describeRemark, percentage, placePrefix, sizeRow } from '../verdict/figures.js';
import { badge, fileLink, folded, type Html, html, table } from './markup.js';
import type { Page } from './test-card.js';

/** The order of these keys is the order of the rows. */
const changeTones = { broke: 'fail', flaky: 'skip', fixed: 'pass', 'still-failing': 'plain' } as const;
const verdictTones = { slower: 'fail', faster: 'pass', inconclusive: 'skip', same: 'plain' } as const;
const maxRows = 20;

const rank = ({ change }: Change): number => Object.keys(changeTones).indexOf(change);
const share = (change: number, base: number): string =>
  percentage({ base, patched: base + change }) || formatSigned(change);
const testName = (it: Change | MetricComparison): Html =>
  html`${it.suite} › ${it.name} <small>${cellLabel(it)}</small>`;

export function changesSection({ changes: all, tests }: Results, page: Page): Html {
  if (!all) return undefined;
  if (all.length === 0) return html`<p>No test changed its result.</p>`;
  const patched = new Map(onSide(tests, 'patched').map((test) => [testKey(test), test]));
  const sorted = all.toSorted((a, b) => rank(a) - rank(b));
  return table('ttt', ['', 'Test', ''], sorted, (it) => {
    const test = patched.get(testKey(it));
    const why = [
      it.change === 'flaky' && describeRuns(it),
      it.reason,
      ...it.newFindings.map((title) => `new: ${title}`),
    ];
    return [
      badge(changeTones[it.change], it.change.replace('-', ' ')),
      test ? html`<a href="#${page.anchor(test)}">${testName(it)}</a>` : testName(it),
      why.map((line) => line && html`${line}<br>`),
    ];
  });
}

export function comparisonsSection({ comparisons: all = [] }: Results): Html {
  if (all.length === 0) return undefined;
  const head = ['', 'Test', 'Metric', 'Base', 'Patched', 'Change', 'Interval', 'Unit'];
  const some = (list: MetricComparison[]): Html =>
    table('tttnnnnt', head, list, (it) => [
      badge(verdictTones[it.verdict] ?? 'plain', it.verdict),
      testName(it),
      formatSeries(it),
      formatFigure(it.base),
      formatFigure(it.patched),
      share(it.patched - it.base, it.base),
      it.interval?.map((bound) => share(bound, it.base)).join(' to '),
      html`${it.unit} <small>${describeClock(it)}</small>`,
    ]);
  const sorted = all.toSorted(byVerdict);
  const shown = Math.max(maxRows, all.filter(({ verdict }) => verdict === 'slower' || verdict === 'faster').length);
  return [
    some(sorted.slice(0, shown)),
    all.length > shown && folded(`${all.length - shown} more`, some(sorted.slice(shown))),
  ];
}

function patch({ subject, file, status, message, checkpatch = [] }: PatchResult): Html {
  const advice = checkpatch.map(describeRemark).join('\n');
  return html`<li>${status && badge(status)} ${fileLink(file, subject)}${message && html`<pre class="box harm">${message}</pre>`}
${advice && folded(`checkpatch, as advice: ${counted(checkpatch.length, 'remark')}`, html`<pre class="box">${advice}</pre>`)}</li>`;
}

function build(change: BuildChange): Html {
  const { cell, profile, toolchain, text, image, functions, warnings, uncompiled } = change;
  const sizes = (title: string, list: (BothSides & { name: string })[]): Html =>
    table('tnnn', [title, 'Base', 'Patched', 'Change'], list, (it) => sizeRow(it.name, it));
  return html`<h3>The ${profile} kernel, built with ${toolchain} <small>${cell && cellName(cell)}</small></h3>
${warnings.length > 0 && html`<pre class="box harm">${warnings.map((it) => `${placePrefix(it)}new warning: ${it.message}`).join('\n')}</pre>`}
${uncompiled.length > 0 && html`<p class="skip">Not compiled into this kernel, so not tested: ${uncompiled.map((path) => describeUncompiled(path, change)).join('; ')}</p>`}
${sizes('Bytes', [{ ...text, name: '.text' }, image])}
${functions.length > 0 && folded(`${counted(functions.length, 'function')} changed in size`, sizes('Function', functions))}`;
}

export function seriesSection({ validation }: Results): Html {
  if (!validation) return undefined;
  const { title, patches, builds, notes, kernrig, host } = validation;
  return html`<p><b>${title}</b></p><ol>${patches.map(patch)}</ol>${notes.map((note) => html`<p>Note: ${note}</p>`)}
${builds.map(build)}<p class="faint">kernrig ${kernrig} on ${host}</p>`;
}

const markTones = { good: 'pass', bad: 'fail', skip: 'skip' } as const;

export function bisectionSection({ bisection: found }: Results): Html {
  if (!found) return undefined;
  const { good, bad, sought, firstBad, suspects, commits } = found;
  const short = (commit: string): Html => html`<code>${commit.slice(0, 12)}</code> `;
  const row = (it: (typeof commits)[number]): Html[] => [
    badge(markTones[it.mark], it.mark),
    short(it.commit),
    it.subject,
    it.reason,
  ];
  return html`<p>From ${short(good)}to ${short(bad)}for: ${sought}</p>
<p><b>${firstBad ? 'The first bad commit is' : 'The first bad commit is among'}</b> ${(firstBad ? [firstBad] : suspects).map(short)}</p>
${table('tttt', ['', 'Commit', 'Subject', 'Why'], commits, row)}`;
}
