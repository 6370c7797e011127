import { errnoName } from '../../agent/errno.js';
import { failureFields, failuresOfFindings } from '../../results/failures.js';
import { isSampled } from '../../results/finding-identity.js';
import { adviceLabel, hasCode, type Note, noteFields, notesOf } from '../../results/notes.js';
import type { Failure, FindingResult, TestResult } from '../../results/results.js';
import { fits } from '../../run/engine/judge.js';
import { storyLines } from '../../run/explore/story.js';
import type { FindingRule } from '../../spec/suite/finding-rules.js';
import { adviceOn } from './advice.js';
import { entryFor, ruleAsWritten, ruleFor } from './baseline.js';
import {
  type CausedFinding,
  defectKey,
  defectsOf,
  endedInWait,
  isKernelsOwn,
  isSameDefect,
  mayResultFrom,
  unexplained,
} from './defects.js';
import { minimise } from './minimise.js';
import type { ProbeResult, ProbeRun } from './prober.js';
import type { Probe } from './probes/calls.js';
import { callKey } from './probes/calls.js';
import { probeSuiteText } from './suite-text.js';

/** One test in the report, with the run that it is based on. */
export interface ReportEntry {
  result: TestResult;
  run: ProbeRun;
  defect?: FindingResult;
}

/** A defect is `known` if the baseline has it. */
type Defect = { finding: CausedFinding; module: string; known: boolean };

const mostStepsShown = 12;

/** Reruns a probe with fewer and fewer of the calls that led to a finding. */
async function minimiseDefect(run: ProbeRun, finding: FindingResult): Promise<ProbeRun | undefined> {
  const { calls, name, keys } = run.probe;
  const { fault, step, kind } = finding;
  const own = {
    leaks: keys?.leaks,
    leftovers: kind === 'leftover' || undefined,
    uninitialized: keys?.uninitialized,
    findings: keys?.findings,
  };
  const faults = fault && { [fault.series]: fault.nth };
  async function attempt(fewer: Probe['calls']): Promise<ProbeRun | undefined> {
    const again = await run.again({ name, calls: fewer, keys: { ...own, faults } }, finding.schedule?.order);
    return defectsOf(again).some((it) => defectKey(it) === defectKey(finding)) ? again : undefined;
  }
  // A hang or a kmemleak scan makes each attempt many times slower.
  const mostAttempts = isSampled(finding) || keys?.leaks === 'kmemleak' ? 6 : 24;
  const culprit = typeof step === 'number' ? calls[step - 1] : undefined;
  return (await minimise(calls, culprit, attempt, mostAttempts)) ?? (fault && attempt(calls));
}

function stepsOf({ summaries, probe }: ProbeRun, { step }: FindingResult): string[] {
  const lines = summaries.slice(0, typeof step === 'number' ? step : undefined).map((summary, index) => {
    const { value } = probe.calls[index] ?? {};
    const { data, count, flags, params, arg, hex, attributes, options } =
      typeof value === 'object' ? value : ({} as Record<string, unknown>);
    const given = params ?? arg ?? attributes ?? options ?? (count === undefined ? (data ?? hex) : undefined);
    const detail = flags ?? (given !== undefined && JSON.stringify(given).replace(/(?<=^.{64}).+/, '…'));
    return `  ${index + 1}. ${summary}${detail ? ` (${detail})` : ''}`;
  });
  const shown = lines.length > mostStepsShown ? ['  ...', ...lines.slice(-mostStepsShown)] : lines;
  return ['shown by:', ...shown, ...(step === 'teardown' ? ['  and the unload that ends every test'] : [])];
}

/** Lets the suite of a defect pass over the module's other defects, so that it fails, and gdb stops, only at this one. */
function allowingOthers(run: ProbeRun, defect: FindingResult): ProbeRun {
  const others = defectsOf(run).filter((it) => defectKey(it) !== defectKey(defect) && !isSameDefect(it, defect));
  const rules = others.filter((it) => !fits(ruleFor(it), defect)).map((it) => ruleAsWritten(ruleFor(it)));
  if (rules.length === 0) return run;
  const { keys } = run.probe;
  const probe = { ...run.probe, keys: { ...keys, findings: { allow: [...(keys?.findings?.allow ?? []), ...rules] } } };
  return { ...run, probe, suite: { ...run.suite, text: probeSuiteText(run.suite.file, run.header, [probe]) } };
}

/** Makes the failed test that reports a defect. */
async function reportDefect(found: ProbeRun, finding: FindingResult): Promise<ReportEntry> {
  const fewest = (await minimiseDefect(found, finding)) ?? found;
  const defect = defectsOf(fewest).find((it) => defectKey(it) === defectKey(finding)) ?? finding;
  const run = allowingOthers(fewest, defect);
  const { result } = run.finished;
  // Findings from kernrig's own detectors have no stack, so the details come from their report text.
  const said = ['overrun', 'bad-mapping', 'unload-while-open', 'leftover', 'infoleak', 'endless-write'].includes(
    defect.kind,
  )
    ? defect.report.split('\n')
    : [];
  const more = said.filter((line) => line !== defect.title).slice(0, 6);
  const detail = [...more, ...stepsOf(run, defect), ...(defect.schedule ? storyLines(defect.schedule) : [])];
  const why = failureFields(failuresOfFindings([defect]).map((it) => ({ ...it, detail })));
  const hasTwin = defectsOf(found).some((other) => other.title === finding.title && other.line !== finding.line);
  const name = `${found.probe.name}: ${finding.title}${hasTwin && finding.line ? `, line ${finding.line}` : ''}`;
  const notes = noteFields(notesOf(result).filter((note) => hasCode(note, 'failed-allocation')));
  return { run, defect, result: { ...result, name, status: 'fail', ...why, ...notes, findings: [defect] } };
}

/** Returns a run's failures. A failed load gets the last kernel messages, which usually say why. */
function withKernelMessages(run: ProbeRun): Failure[] {
  const { finished, stoppedAt } = run;
  const { log = '', result } = finished;
  const failures =
    result.status === 'error' ? (result.failures ?? []).filter(({ kind }) => kind !== 'finding') : unexplained(run);
  const [first, ...rest] = failures;
  if (!first || stoppedAt?.verb !== 'load') return failures;
  // What the kernel logs during the teardown comes from kernrig's own checks.
  const [untilTeardown = ''] = log.split("\n# end the test's processes");
  const said = untilTeardown.split('\n').filter((line) => line.startsWith('[') && !/taint(s|ing) kernel/.test(line));
  const hint = 'hint: if it needs parameters, give them with --param NAME=VALUE; a guest has no hardware for a driver';
  const words = said.slice(-4).map((line) => `kernel: ${line.replace(/^(\[.*?\] ?)+/, '')}`);
  return [{ ...first, detail: [...(first.detail ?? []), ...words, hint] }, ...rest];
}

/** Turns probes' runs into a report that has each defect and each piece of advice once. */
export class ProbeReport {
  /** The baseline entries that matched a finding, and a new entry for each new defect. */
  readonly rules = new Set<FindingRule>();
  readonly #defects = new Map<string, Defect>();
  readonly #advice = new Set<string>();

  constructor(private readonly baseline: readonly FindingRule[]) {}

  /** Adds a probe's result. Call this in report order, so that a defect always goes to the same probe. */
  add({ runs, complete, notes: own = [] }: ProbeResult): Promise<ReportEntry>[] {
    const [first] = runs as [ProbeRun];
    const entries: Promise<ReportEntry>[] = [];
    const seen = new Map<string, Defect>();
    for (const run of runs) {
      for (const finding of defectsOf(run)) {
        const id = defectKey(finding);
        const culprit = typeof finding.step === 'number' ? run.probe.calls[finding.step - 1] : undefined;
        const caused = { ...finding, cause: culprit && callKey(culprit) };
        // A baseline's entry excuses only its own finding, so a known defect takes in no other.
        const twin = [...this.#defects.values()].find((it) => !it.known && isSameDefect(it.finding, caused));
        const earlier = this.#defects.get(id) ?? twin ?? this.#leftoverBehind(finding, run);
        const isFirst = !earlier || (earlier === twin && !this.#defects.has(id));
        const entry = entryFor(this.baseline, finding, isFirst ? this.rules : undefined);
        const defect = earlier ?? { finding: caused, module: first.header.name, known: entry !== undefined };
        if (entry || isFirst) this.rules.add(entry ?? ruleFor(finding));
        if (isFirst) this.#defects.set(id, defect);
        if (!earlier && !entry) entries.push(reportDefect(run, finding));
        else seen.set(defectKey(defect.finding), defect);
      }
    }
    const notes = [...notesOf(first.finished.result), ...own, ...this.#newAdvice(runs)];
    const failedRun = runs.find((it) => it.finished.result.status === 'error' || unexplained(it).length > 0);
    if (failedRun) {
      const why = failureFields(withKernelMessages(failedRun));
      const result = { ...failedRun.finished.result, ...why, ...noteFields(notes), findings: [] };
      return [...entries, Promise.resolve({ run: failedRun, result })];
    }
    const [reported, ...rest] = entries;
    if (!reported) {
      const result = { ...summarise(first, [...seen.values()], complete), ...noteFields(notes) };
      return [Promise.resolve({ run: first, result })];
    }
    const withNotes = ({ result, ...entry }: ReportEntry): ReportEntry => {
      const all = [...notesOf(result), ...notes].filter((note) => !hasCode(note, 'detector-off'));
      return { ...entry, result: { ...result, ...noteFields(all) } };
    };
    return [reported.then(withNotes), ...rest];
  }

  /** Finds an earlier leftover that explains a finding. A leftover may crash the kernel after any later unload. */
  #leftoverBehind(finding: FindingResult, { header, probe }: ProbeRun): Defect | undefined {
    const { title, path, step } = finding;
    const before = typeof step === 'number' ? probe.calls.slice(0, step - 1) : [];
    const isInKernel = path === undefined && before.some(({ verb }) => verb === 'unload');
    if (!title.endsWith('after unload') && !isInKernel) return undefined;
    return [...this.#defects.values()].find(
      (it) => it.module === header.name && it.finding.kind === 'leftover' && mayResultFrom(finding, it.finding),
    );
  }

  #newAdvice(runs: ProbeRun[]): Note[] {
    // Odd return values are acceptable after a failed allocation.
    const all = runs
      .filter(({ probe }) => !probe.keys?.faults)
      .flatMap((run) => [
        ...adviceOn(run.answers),
        ...(endedInWait(run)
          ? [`${run.stoppedAt?.verb} of ${run.stoppedAt?.node} waits, and only a fatal signal ends that`]
          : []),
      ]);
    const inKernel = runs
      .flatMap(({ finished }) => finished.result.findings.filter(isKernelsOwn))
      .map(({ title }) => `the kernel's own error path has a defect, which is not the module's: ${title}`);
    return [...all, ...inKernel]
      .filter((text) => !this.#advice.has(text) && this.#advice.add(text))
      .map((text) => ({ code: 'advice', text: adviceLabel + text }));
  }
}

/** The result of a probe that found nothing new. It passes only if it made all its calls. */
function summarise(run: ProbeRun, seen: Defect[], complete: boolean): TestResult {
  const { result } = run.finished;
  if (result.status === 'skip') return result;
  const findings = seen
    .filter(({ known }) => known)
    .map(({ finding: { cause: _, ...finding } }) => ({ ...finding, excused: 'allowed' as const }));
  const skip = (message: string): TestResult => ({ ...result, status: 'skip', failures: undefined, message, findings });
  const repeat = seen.find(({ known }) => !known);
  if (repeat) return skip(`it meets a defect that is reported above: ${repeat.finding.title}`);
  const cause = seen[0] ? `a known defect: ${seen[0].finding.title}` : run.stoppedAt ? 'a call that waits' : 'a crash';
  if (!complete) return skip(`it is cut short by ${cause}`);
  for (const verb of run.probe.keys ? ['open'] : ['open', 'connect', 'mmap']) {
    const errnos = run.answers.filter(({ call }) => call.verb === verb).map(({ reply }) => reply.errno);
    if (!run.probe.keys?.faults && errnos.length > 0 && !errnos.includes(0))
      return skip(`the ${verb} fails with ${errnoName(errnos[0] ?? 0)}`);
  }
  return { ...result, status: 'pass', ...failureFields([]), findings };
}
