import { counted } from '../../base/counted.js';
import { describeStep } from '../../results/failures.js';
import type { TestResult } from '../../results/results.js';
import { type Content, html } from './markup.js';

/** One thing that kernrig did, what it was answered, and what the kernel logged meanwhile. */
interface Row {
  heading: string;
  answers: string[];
  kernel: string[];
}

/** The start and, where a failure is, the end of a log that is longer than `room`. */
function shortened(log: string, room: number): string {
  if (log.length <= room) return log;
  const head = log.slice(0, log.lastIndexOf('\n', room / 4) + 1);
  const tail = log.slice(log.indexOf('\n', log.length - (room * 3) / 4) + 1 || log.length);
  const left = log.slice(head.length, log.length - tail.length).split('\n').length - 1;
  return `${head}# (${counted(left, 'line')} left out here; the log has them)\n${tail}`;
}

/** In a log, `# ` marks kernrig's own lines, and those that are indented belong to the one before. */
function rowsOf(log: string): Row[] {
  const rows: Row[] = [{ heading: 'boot', answers: [], kernel: [] }];
  for (const line of log.trimEnd().split('\n')) {
    const row = rows.at(-1) as Row;
    if (!line.startsWith('# ')) row.kernel.push(line);
    else if (line.startsWith('#   ')) row.answers.push(line.slice(4));
    else rows.push({ heading: line.slice(2), answers: [], kernel: [] });
  }
  // The set-up and the teardown are shown only where they have something to say, or where the log ends.
  const isStep = ({ heading }: Row): boolean => /:\d+: |^order |^\(/.test(heading);
  return rows.filter(
    (row, at) =>
      isStep(row) || row.kernel.some(Boolean) || row.answers.length > 0 || (at > 0 && at === rows.length - 1),
  );
}

const withoutStamp = (line: string): string => line.replace(/^\[ *\d+\.\d+\](\[ *\w+\])? /, '');

/** A test's steps, each beside the kernel's lines that it caused. `room` is how much of the log to take. */
export function stepsBesideLog({ failures = [], findings }: TestResult, log: string, room: number): Content {
  const rows = rowsOf(shortened(log, room));
  const reported = new Set(findings.flatMap(({ report }) => report.split('\n').map(withoutStamp)).filter(Boolean));
  const headings = failures.flatMap(({ step, alongside = [] }) => (step ? [step, ...alongside] : [])).map(describeStep);
  const failed = rows.findLast(({ heading }) => headings.some((line) => line.endsWith(heading.replace(/^\w+: /, ''))));

  const row = (it: Row): Content => {
    const [, thread, place, what = it.heading] = /^(\w+: )?(.+?:\d+): (.*)$/.exec(it.heading) ?? [];
    const lines = it.kernel.map((line) =>
      reported.has(withoutStamp(line)) ? html`<mark>${line}</mark>\n` : `${line}\n`,
    );
    const answers = it.answers.map((line) => (line.startsWith(`${what}: `) ? line.slice(what.length + 2) : line));
    return html`<tr${it === failed && html` class="at"`}><td>${place ? html`${thread}${what} <small>${place}</small>` : html`<span class="faint">${what}</span>`}${
      answers.length > 0 && html`<pre class="faint">${answers.join('\n')}</pre>`
    }</td><td>${lines.length > 0 && html`<pre>${lines}</pre>`}</td></tr>\n`;
  };
  return (
    rows.length > 0 &&
    html`<table class="steps"><thead><tr><th>Step</th><th>Kernel log</th></tr></thead><tbody>${rows.map(row)}</tbody></table>`
  );
}
