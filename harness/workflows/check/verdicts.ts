import { errnoName } from '../../agent/errno.js';
import { adviceLabel } from '../../report/notes.js';
import { failedBy, failuresOfFindings } from '../../results/failures.js';
import { isSampled } from '../../results/finding-identity.js';
import { hasCode, type Note, noted, notesOf } from '../../results/notes.js';
import type { Failure, FindingResult, TestResult } from '../../results/results.js';
import type { FindingRule } from '../../spec/suite/finding-rules.js';
import { adviceOn } from './advice.js';
import { entryFor, ruleFor } from './baseline.js';
import { defectsOf, endedInWait, follows, identity, unexplained } from './defects.js';
import type { Explored } from './explore.js';
import { narrow } from './narrow.js';
import type { Outcome } from './prober.js';
import type { Probe } from './probes.js';

/** One entry of the report, with the run that it rests on. */
export interface Entry {
  result: TestResult;
  outcome: Outcome;
  /** The defect that it reports. */
  defect?: FindingResult;
}

type Rerun = (probe: Probe) => Promise<Outcome>;

const mostStepsShown = 12;

/** Runs fewer and fewer of the steps that led to a finding. */
async function narrowDown(outcome: Outcome, finding: FindingResult, rerun: Rerun): Promise<Outcome | undefined> {
  const { calls, name, keys } = outcome.probe;
  const { fault, step, kind } = finding;
  const own = { leaks: keys?.leaks, leftovers: kind === 'leftover' || undefined };
  const faults = fault && { [fault.series]: fault.nth };
  async function attempt(fewer: Probe['calls']): Promise<Outcome | undefined> {
    const again = await rerun({ name, calls: fewer, keys: { ...own, faults } });
    return defectsOf(again).some((it) => identity(it) === identity(finding)) ? again : undefined;
  }
  // Each attempt at these takes many times as long.
  const mostAttempts = isSampled(finding) || keys?.leaks === 'kmemleak' ? 6 : 12;
  const culprit = typeof step === 'number' ? calls[step - 1] : undefined;
  return (await narrow(calls, culprit, attempt, mostAttempts)) ?? (fault && attempt(calls));
}

function stepsOf({ summaries, probe }: Outcome, { step }: FindingResult): string[] {
  const lines = summaries.slice(0, typeof step === 'number' ? step : undefined).map((summary, index) => {
    const { value } = probe.calls[index] ?? {};
    const { data, count, flags, params } = typeof value === 'object' ? value : ({} as Record<string, unknown>);
    const detail = flags ?? (params && JSON.stringify(params)) ?? (count === undefined && JSON.stringify(data));
    return `  ${index + 1}. ${summary}${detail ? ` (${detail})` : ''}`;
  });
  const shown = lines.length > mostStepsShown ? ['  ...', ...lines.slice(-mostStepsShown)] : lines;
  return ['shown by:', ...shown, ...(step === 'teardown' ? ['  and the unload that ends every test'] : [])];
}

/** The failed test that reports a defect. */
async function reportDefect(found: Outcome, finding: FindingResult, rerun: Rerun): Promise<Entry> {
  const outcome = (await narrowDown(found, finding, rerun)) ?? found;
  const defect = defectsOf(outcome).find((it) => identity(it) === identity(finding)) ?? finding;
  const { result } = outcome.finished;
  // What kernrig saw for itself has no stack, and says the rest in its report.
  const said = ['overrun', 'unload-while-open', 'leftover'].includes(defect.kind) ? defect.report.split('\n') : [];
  const more = said.filter((line) => line !== defect.title).slice(0, 6);
  const detail = [...more, ...stepsOf(outcome, defect)];
  const why = failedBy(failuresOfFindings([defect]).map((it) => ({ ...it, detail })));
  const hasTwin = defectsOf(found).some((other) => other.title === finding.title && other.line !== finding.line);
  const name = `${found.probe.name}: ${finding.title}${hasTwin && finding.line ? `, line ${finding.line}` : ''}`;
  const notes = noted(notesOf(result).filter((note) => hasCode(note, 'failed-allocation')));
  return { outcome, defect, result: { ...result, name, status: 'fail', ...why, ...notes, findings: [defect] } };
}

/** A module that does not load has usually said why. */
function withKernelWords(outcome: Outcome): Failure[] {
  const { finished, stoppedAt } = outcome;
  const { log = '', result } = finished;
  const failures =
    result.status === 'error' ? (result.failures ?? []).filter(({ kind }) => kind !== 'finding') : unexplained(outcome);
  const [first, ...rest] = failures;
  if (!first || stoppedAt?.verb !== 'load') return failures;
  const said = log.split('\n').filter((line) => line.startsWith('[') && !/taint(s|ing) kernel/.test(line));
  const hint = 'hint: if it needs parameters, give them with --param NAME=VALUE; a guest has no hardware for a driver';
  const words = said.slice(-4).map((line) => `kernel: ${line.replace(/^(\[.*?\] ?)+/, '')}`);
  return [{ ...first, detail: [...(first.detail ?? []), ...words, hint] }, ...rest];
}

/** Turns probes' runs into a report that has each defect and each piece of advice once. */
export class Verdicts {
  /** The entries of the baseline that a finding fitted, and one for each new defect. */
  readonly rules = new Set<FindingRule>();
  readonly #defects = new Map<string, { finding: FindingResult; module: string; known: boolean }>();
  readonly #advice = new Set<string>();

  constructor(private readonly baseline: readonly FindingRule[]) {}

  /** Call it in the order of the report, so that the same probe gets a defect each time. */
  weigh({ outcomes, whole }: Explored, rerun: Rerun): Promise<Entry>[] {
    const [first] = outcomes as [Outcome];
    const entries: Promise<Entry>[] = [];
    const met = new Map<string, { finding: FindingResult; known: boolean }>();
    for (const outcome of outcomes) {
      for (const finding of defectsOf(outcome)) {
        const id = identity(finding);
        const earlier = this.#defects.get(id) ?? this.#leftoverBehind(finding, first.heading.name);
        const entry = entryFor(this.baseline, finding, earlier ? undefined : this.rules);
        const defect = earlier ?? { finding, module: first.heading.name, known: entry !== undefined };
        if (entry || !earlier) this.rules.add(entry ?? ruleFor(finding));
        if (!earlier) this.#defects.set(id, defect);
        if (!earlier && !entry) entries.push(reportDefect(outcome, finding, rerun));
        else met.set(identity(defect.finding), defect);
      }
    }
    const notes = [...notesOf(first.finished.result), ...this.#newAdvice(outcomes)];
    const trouble = outcomes.find((it) => it.finished.result.status === 'error' || unexplained(it).length > 0);
    if (trouble) {
      const result = {
        ...trouble.finished.result,
        ...failedBy(withKernelWords(trouble)),
        ...noted(notes),
        findings: [],
      };
      return [...entries, Promise.resolve({ outcome: trouble, result })];
    }
    const [reported, ...rest] = entries;
    if (!reported)
      return [
        Promise.resolve({ outcome: first, result: { ...summarise(first, [...met.values()], whole), ...noted(notes) } }),
      ];
    const withNotes = (entry: Entry): Entry => ({
      ...entry,
      result: {
        ...entry.result,
        ...noted([...notesOf(entry.result), ...notes].filter((note) => !hasCode(note, 'detector-off'))),
      },
    });
    return [reported.then(withNotes), ...rest];
  }

  /** What a module leaves behind may crash the kernel after any later unload. */
  #leftoverBehind(finding: FindingResult, module: string) {
    if (!finding.title.endsWith('after unload')) return undefined;
    return [...this.#defects.values()].find(
      (it) => it.module === module && it.finding.kind === 'leftover' && follows(finding, it.finding),
    );
  }

  #newAdvice(outcomes: Outcome[]): Note[] {
    // After a failed allocation, odd answers are in order.
    const all = outcomes
      .filter(({ probe }) => !probe.keys?.faults)
      .flatMap((outcome) => [
        ...adviceOn(outcome.answers),
        ...(endedInWait(outcome)
          ? [`${outcome.stoppedAt?.verb} of ${outcome.stoppedAt?.node} waits, and only a fatal signal ends that`]
          : []),
      ]);
    return all
      .filter((text) => !this.#advice.has(text) && this.#advice.add(text))
      .map((text) => ({ code: 'advice', text: adviceLabel + text }));
  }
}

/** The result of a probe that found nothing new. It passes only if it did all that it meant to. */
function summarise(outcome: Outcome, met: { finding: FindingResult; known: boolean }[], whole: boolean): TestResult {
  const { result } = outcome.finished;
  if (result.status === 'skip') return result;
  const findings = met.filter(({ known }) => known).map(({ finding }) => ({ ...finding, excused: 'allowed' as const }));
  const skip = (message: string): TestResult => ({ ...result, status: 'skip', failures: undefined, message, findings });
  const repeat = met.find(({ known }) => !known);
  if (repeat) return skip(`it meets a defect that is reported above: ${repeat.finding.title}`);
  if (!whole)
    return skip(`it is cut short by ${met[0] ? `a known defect: ${met[0].finding.title}` : 'a call that waits'}`);
  const opens = outcome.answers.filter(({ call }) => call.verb === 'open');
  if (!outcome.probe.keys?.faults && opens.length > 0 && opens.every(({ reply }) => reply.errno !== 0))
    return skip(`the open fails with ${errnoName(opens[0]?.reply.errno ?? 0)}`);
  return { ...result, status: 'pass', ...failedBy([]), findings };
}
