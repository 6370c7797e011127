import { groupBy } from '../base/group-by.js';
import type { LogLine } from '../base/log-line.js';
import { explanationOf, type LoggedText, maxExplanationLines } from './explanations.js';
import { culprit, faultingFrames, parseFrame } from './frames.js';
import {
  bareStack,
  consequentPanic,
  cutHere,
  doubleReports,
  faultingAccess,
  type Pattern,
  panicStart,
  patterns,
} from './patterns.js';
import { allocationLeft } from './readers.js';
import type { Report } from './report.js';

interface Line extends LoggedText {
  index: number;
  caller: string;
}

/** A report whose lines are still being collected. */
interface Draft {
  pattern: Pattern;
  match: string[];
  lines: Line[];
  /** The line that started the report. Only its explanation comes earlier. */
  first: Line;
  /** The progress through the current stack. `bracketed` is between markers such as `<TASK>` and `</TASK>`. */
  stack: 'awaited' | 'begun' | 'bracketed' | 'done';
  open: boolean;
  panicked: boolean;
}

/** The parser's state for one printk caller, which is a task or a CPU. */
interface CallerState {
  draft?: Draft;
  /** The last few lines that the caller has printed since its draft. */
  recent: Line[];
  /** The report that receives the stacks of other tasks and CPUs which this caller prints or requests. */
  parent?: Draft;
  /** The number of program crashes whose register dumps are still to come. Those dumps are not reports. */
  crashes?: number;
}

const stackStart = /^Call [Tt]race:$/;
const otherStack = /^task:.* state:|^NMI backtrace for cpu \d+/;
const registers = /^(?:R[A-Z0-9]{2}: |Code: |[FC]S: {1,2}[0-9a-f]{4}|[CD]R\d: |PKRU: )/;
const afterOops = /^note: .* exited with |^Kernel Offset: /;
const programCrash = /potentially unexpected fatal signal \d+\.$/;
const dieLine = / \[#\d+\]/;
const maxLines = 5000;
/** The pattern for stacks that were printed on request, and so are not findings. */
const unreported: Pattern = { start: otherStack, read: () => undefined };

/** Rules out nearly all lines in one test. It ignores case, because joining the patterns drops their flags. */
const anyStart = new RegExp(patterns.map((pattern) => pattern.start.source).join('|'), 'i');

function recognise(text: string): { pattern: Pattern; match: string[] } | undefined {
  if (!anyStart.test(text)) return undefined;
  for (const pattern of patterns) {
    const match = pattern.start.exec(text);
    if (match) return { pattern, match };
  }
  return undefined;
}

/** Joins continuation lines, and drops text that a user program may have written to the console. */
function wholeLines(log: readonly LogLine[]): Line[] {
  const lines: Line[] = [];
  const last = new Map<string, Line>();
  const prefixed = log.some((line) => !line.unprefixed);
  log.forEach(({ caller = '', text, time, level, continued, unprefixed }, index) => {
    if (unprefixed && prefixed) return;
    const head = continued && caller !== '' ? last.get(caller) : undefined;
    // The log does not say whether the previous line was complete, so a join must not hide the start of a report. The
    // "BUG:" in a split "ODEBUG:" is not such a start.
    if (head && (!recognise(text) || recognise(head.text + text) || /^[A-Z]+$/.test(head.text))) {
      head.text += text;
      return;
    }
    const line = { index, caller, text, time, level };
    lines.push(line);
    last.set(caller, line);
  });
  return lines;
}

/** Groups log lines into reports, and keeps the lines of different callers apart. */
class ReportCollector {
  readonly drafts: Draft[] = [];
  readonly #callers = new Map<string, CallerState>();
  /** The report that last requested the other CPUs' stacks. */
  #nmiParent: Draft | undefined;

  take(line: Line): void {
    const state = this.#callers.get(line.caller) ?? { recent: [] };
    this.#callers.set(line.caller, state);
    const { draft } = state;
    const { text } = line;
    // After an oops, the note that the task exited with interrupts or preemption off is not a new finding.
    const found = draft?.pattern.fatal && afterOops.test(text) ? undefined : recognise(text);

    if (text.startsWith('Sending NMI from CPU ')) this.#nmiParent = state.parent;
    if (draft?.panicked && draft.open) this.#append(draft, line);
    else if (programCrash.test(text)) state.crashes = (state.crashes ?? 0) + 1;
    else if (state.crashes && text.startsWith('CPU: ')) state.crashes--;
    else if (found) this.#takeStart(state, line, found.pattern, found.match);
    else if (/^sysrq: Show /.test(text)) this.#takeSysrq(state, line);
    else if (otherStack.test(text)) this.#takeOtherStack(state, line);
    else if (draft && belongs(draft, text)) this.#append(draft, line);
    else if (bareStack.start.test(text)) this.#begin(state, line, bareStack, [text]);
    else {
      if (draft) draft.open = false;
      state.recent = [...state.recent.slice(1 - maxExplanationLines), line];
    }
  }

  #takeStart(state: CallerState, line: Line, pattern: Pattern, match: string[]): void {
    const { draft } = state;
    const first = draft?.match[0] ?? '';
    const follows = line.caller === '' || state.recent.every(({ text }) => text.startsWith('Disabling lock debugging'));
    const heading = draft?.open && draft.stack === 'awaited';
    if (draft && pattern.start === panicStart && causesPanic(draft, match[1] ?? '')) {
      Object.assign(draft, { panicked: true, open: true });
      state.parent = draft;
    } else if (draft?.open && pattern.completes?.test(first)) {
      Object.assign(draft, { pattern, match });
    } else if (draft && pattern.fatal && faultingAccess.test(first) && follows) {
      Object.assign(draft, { pattern, match, stack: 'awaited', open: true });
    } else if (!(heading && isPartOfHeading(draft, pattern, line.text))) {
      this.#begin(state, line, pattern, match);
      return;
    }
    if (draft) this.#append(draft, line);
  }

  #takeSysrq(state: CallerState, line: Line): void {
    // Without caller ids, this line may be in the middle of another caller's report.
    const { draft } = state;
    state.parent = newDraft(unreported, [], [line], line);
    if (draft && line.caller !== '') draft.open = false;
  }

  #takeOtherStack(state: CallerState, line: Line): void {
    const parent = (line.text.startsWith('NMI') ? this.#nmiParent : undefined) ?? state.parent;
    if (!parent) {
      this.#begin(state, line, bareStack, [line.text]);
      return;
    }
    // Several CPUs may print at once, so each stack gets its own draft, which shares the parent's lines.
    if (state.draft === parent) Object.assign(parent, { stack: 'awaited', open: true });
    else state.draft = newDraft(unreported, [], parent.lines, line);
    if (line.text.includes(' skipped: idling')) state.draft.open = state.draft === parent;
    parent.lines.push(line);
  }

  #begin(state: CallerState, line: Line, pattern: Pattern, match: string[]): void {
    const draft = newDraft(pattern, match, explanationOf(state.recent, line, pattern.followsMessage === true), line);
    draft.panicked = pattern.start === panicStart;
    Object.assign(state, { draft, recent: [], parent: pattern.showsOthers ? draft : undefined });
    if (pattern.showsOthers) this.#nmiParent = undefined;
    this.drafts.push(draft);
    this.#append(draft, line);
  }

  #append(draft: Draft, line: Line): void {
    const { text } = line;
    if (draft.lines.length < maxLines) draft.lines.push(line);
    if (stackStart.test(text)) draft.stack = 'begun';
    else if (draft.stack !== 'awaited' && /^ <[A-Z#]+>/.test(text)) draft.stack = 'bracketed';
    else if (text.startsWith(' </TASK>')) draft.stack = 'done';
    else if (draft.stack === 'bracketed' && text.startsWith(' </')) draft.stack = 'begun';
    else if (draft.stack === 'begun' && !isStackLine(text)) draft.stack = 'done';

    if (draft.panicked) draft.open = !/^---\[ end Kernel panic|^Rebooting in /.test(text);
    else if (draft.pattern.end ? draft.pattern.end.test(text) : draft.stack === 'done') draft.open = false;
  }
}

function newDraft(pattern: Pattern, match: string[], lines: Line[], first: Line): Draft {
  return { pattern, match, lines, first, stack: 'awaited', open: true, panicked: false };
}

function isStackLine(text: string): boolean {
  return /^ (?:\? |<)/.test(text) || registers.test(text) || parseFrame(text) !== undefined;
}

function belongs(draft: Draft, text: string): boolean {
  const { pattern, stack } = draft;
  if (!draft.open) return pattern.fatal === true && (registers.test(text) || afterOops.test(text));
  if (stack === 'awaited') return pattern.body?.test(text) ?? true;
  if (bareStack.start.test(text)) return false;
  return stack === 'bracketed' || pattern.end !== undefined || isStackLine(text);
}

/** Whether a line that looks like the start of a report only continues the draft's heading. */
function isPartOfHeading(draft: Draft, pattern: Pattern, text: string): boolean {
  if (draft.pattern.fatal)
    return pattern.fatal === true && dieLine.test(text) && !draft.lines.some((line) => dieLine.test(line.text));
  // A WARN prints its message between "cut here" and its header, and the message may look like a report.
  return (
    draft.match[0]?.includes('[ cut here ]') === true &&
    (draft.lines.at(-1)?.text === draft.match[0] || pattern.start === allocationLeft) &&
    !pattern.fatal &&
    pattern !== draft.pattern
  );
}

function causesPanic(draft: Draft, message: string): boolean {
  return consequentPanic.test(message) || (draft.pattern.fatal === true && message.startsWith('Attempted to kill'));
}

function joinDoubles(drafts: Draft[]): Draft[] {
  const latest = new Map<string, Draft>();
  return drafts.filter((draft) => {
    const { caller } = draft.first;
    const earlier = latest.get(caller);
    latest.set(caller, draft);
    const has = ({ lines }: Draft, line: RegExp): boolean => lines.some(({ text }) => line.test(text));
    const unfinished = draft.lines.every(({ text }) => cutHere.test(text));
    if (!earlier || !doubleReports.some(([one, two]) => has(earlier, one) && (unfinished || has(draft, two))))
      return true;
    earlier.lines.push(...draft.lines);
    earlier.panicked ||= draft.panicked || draft.pattern.fatal === true;
    return false;
  });
}

function finish({ pattern, match, lines, first, panicked }: Draft): Report[] {
  // Several CPUs may have printed their stacks at once.
  const texts = [...groupBy(lines, (line) => line.caller).values()].flat().map((line) => line.text);
  const reading = pattern.read(match, texts);
  if (!reading) return [];
  const { kind, what, location, calls, freedBy, frames = faultingFrames(texts), where = culprit(frames) } = reading;
  const title = where ? `${what} in ${where}` : what;
  const fatal = panicked || pattern.fatal === true;
  const places = { ...(location && { location }), ...(calls && { calls }), ...(freedBy?.length && { freedBy }) };
  return [{ kind, title, text: texts.join('\n'), index: first.index, frames, ...places, fatal }];
}

/** Returns every defect that a kernel log reports, in the order of their first lines. */
export function parseReports(lines: readonly LogLine[]): Report[] {
  const collector = new ReportCollector();
  for (const line of wholeLines(lines)) collector.take(line);
  return joinDoubles(collector.drafts)
    .flatMap(finish)
    .sort((a, b) => a.index - b.index);
}

/** Whether the kernel may never answer again after the report that this line starts. */
export function startsFatalReport(line: LogLine): boolean {
  return !line.unprefixed && recognise(line.text)?.pattern.fatal === true;
}

/** Strips the text that names unrelated code from a report: the list of modules and the `?` frames. */
export function matchableText(report: string): string {
  return report
    .replace(/^Modules linked in:.*(?:\n(?: \w+(?:\([A-Z+-]+\))?| \[last unloaded: .*\])*$)*\n?/gm, '')
    .replace(/^(?:Unloaded tainted modules:| +\? ).*\n?/gm, '');
}
