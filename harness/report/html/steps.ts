import { counted } from '../../base/counted.js';
import { describeStep } from '../../results/failures.js';
import type { TestResult } from '../../results/results.js';
import { type Html, html } from './markup.js';

/** One action of kernrig's, its results, and the lines that the kernel logged meanwhile. */
interface StepRow {
  heading: string;
  answers: string[];
  kernel: string[];
}

/** Cuts the middle out of a log that is longer than `room`. It keeps more of the end, where a failure usually is. */
function shortened(log: string, room: number): string {
  if (log.length <= room) return log;
  const head = log.slice(0, log.lastIndexOf('\n', room / 4) + 1);
  const tail = log.slice(log.indexOf('\n', log.length - (room * 3) / 4) + 1 || log.length);
  const left = log.slice(head.length, log.length - tail.length).split('\n').length - 1;
  return `${head}# (${counted(left, 'line')} left out here; the log has them)\n${tail}`;
}

/** In a log, `# ` marks kernrig's own lines. An indented line of those belongs to the heading before it. */
function rowsOf(log: string): StepRow[] {
  const rows: StepRow[] = [{ heading: 'boot', answers: [], kernel: [] }];
  for (const line of log.trimEnd().split('\n')) {
    const row = rows.at(-1) as StepRow;
    if (!line.startsWith('# ')) row.kernel.push(line);
    else if (line.startsWith('#   ')) row.answers.push(line.slice(4));
    else rows.push({ heading: line.slice(2), answers: [], kernel: [] });
  }
  // A row of the set-up or the teardown is shown only if it has output, or if the log ends there.
  const isStep = ({ heading }: StepRow): boolean => /:\d+: |^order |^\(/.test(heading);
  return rows.filter(
    (row, at) =>
      isStep(row) || row.kernel.some(Boolean) || row.answers.length > 0 || (at > 0 && at === rows.length - 1),
  );
}

const withoutStamp = (line: string): string => line.replace(/^\[ *\d+\.\d+\](\[ *\w+\])? /, '');

/** Shows each step beside the kernel log lines that it caused. `room` limits how much of the log is used. */
export function stepsBesideLog({ failures = [], findings }: TestResult, log: string, room: number): Html {
  const rows = rowsOf(shortened(log, room));
  const reported = new Set(findings.flatMap(({ report }) => report.split('\n').map(withoutStamp)).filter(Boolean));
  const headings = failures.flatMap(({ step, alongside = [] }) => (step ? [step, ...alongside] : [])).map(describeStep);
  const failed = rows.findLast(({ heading }) => headings.some((line) => line.endsWith(heading.replace(/^\w+: /, ''))));

  const row = (it: StepRow): Html => {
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
