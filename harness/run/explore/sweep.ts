import { symbolise } from '../../findings/symbolise.js';
import { isHalt, isWrongAnswer } from '../../results/failures.js';
import { hasCode } from '../../results/notes.js';
import type { Failure, FindingResult } from '../../results/results.js';
import { type FaultPoint, formatFault, mostFaults } from '../../spec/suite/faults.js';
import { stacksOf } from '../detectors/leaks/confirm.js';
import { symbolsOf } from '../engine/evidence.js';
import type { Trial } from '../engine/trial.js';
import type { Job } from '../plan/job.js';
import { ReusedMachine, type Round } from './reused-machine.js';

/** A sweep that has lost this many kernels has failed already, and each further one is slow. */
const mostStops = 20;

const isSame = (a: FindingResult, b: FindingResult): boolean =>
  a.kind === b.kind && a.title === b.title && a.file === b.file && a.line === b.line && a.excused === b.excused;

const isNew = (finding: FindingResult, whole: Trial): boolean => !whole.findings.some((it) => isSame(it, finding));

/** Once an allocation has failed, a step may give any answer, or wait for what will not come now. */
const isFair = (it: Failure): boolean =>
  isWrongAnswer(it) || (typeof it.phase === 'number' && (it.kind === 'timeout' || it.kind === 'wait'));

/** What the kernel says of a node that an earlier run on it left behind. */
const takenName = /duplicate filename|already (?:registered|exists|present)|-EEXIST/;

const isKnown = (failure: Failure, whole: Trial): boolean =>
  whole.failures.some((it) => it.kind === failure.kind && it.phase === failure.phase && it.text === failure.text);

/** Says which allocation failed, as far as the kernel told. */
async function describeAllocation({ injector }: Round, { kernel }: Job): Promise<string | undefined> {
  const report = { kind: 'warning', title: '', text: '', index: 0, fatal: false, frames: injector.stack() } as const;
  const { file, line, source = '' } = await symbolise(report, symbolsOf(kernel, injector.session?.modules.symbols));
  return file && `the allocation that failed is at ${file}:${line}   ${source}`;
}

/** Adds to the whole what is new in a round, which failed the allocation `fault` or none. Returns whether anything was. */
function merge(
  whole: Trial,
  { findings, failures, suspects, notes, seen, silenced, transcript }: Trial,
  fault?: FaultPoint,
): boolean {
  const fresh = findings.filter((finding) => isNew(finding, whole));
  const isRepeat = fresh.length === 0 && findings.some(({ kind, excused }) => kind !== 'leak' && !excused);
  const wrong = failures.filter((it) => !(fault && isFair(it)) && !(isRepeat && isHalt(it)) && !isKnown(it, whole));
  for (const rule of seen) whole.seen.add(rule);
  whole.silenced.push(...silenced);
  whole.notes.push(...notes.filter((note) => hasCode(note, 'unchecked')));
  for (const suspect of suspects)
    if (!whole.suspects.some((it) => stacksOf(it) === stacksOf(suspect))) whole.suspects.push({ ...suspect, fault });
  if (fresh.length === 0 && wrong.length === 0) return false;
  whole.findings.push(...fresh.map((finding) => ({ ...finding, fault })));
  whole.failures.push(...wrong.map((it) => ({ ...it, fault })));
  whole.transcript += `# ${fault ? formatFault(fault) : 'another run in which no allocation fails'}\n${transcript}`;
  return true;
}

/**
 * Runs a test a second time on its kernel, and says whether it can be repeated so. One that leaves a file or a node
 * behind cannot, and its wrong answers then mean nothing. Any other harm that the second run does is a defect.
 */
async function isRepeatable(rounds: ReusedMachine, whole: Trial): Promise<boolean> {
  const { trial, sound } = await rounds.run();
  const failures = trial.failures.filter((it) => !isFair(it) && it.kind !== 'load');
  const findings = trial.findings.filter(({ kind, report }) => kind !== 'warning' || !takenName.test(report));
  merge(whole, { ...trial, failures, findings });
  if (sound && trial.failures.length === 0) return true;
  const why = trial.failures[0]?.text ?? trial.findings[0]?.title ?? 'the kernel is tainted';
  whole.notes.push(`a second run on the same kernel goes differently (${why}), so each round got a fresh kernel`);
  return false;
}

/**
 * Runs a test as it is, and then once for each allocation that its steps cause in a module, with that one failing.
 * It goes on after a finding, and returns all as one trial.
 */
export async function sweep(job: Job, variant: string | undefined, signal: AbortSignal): Promise<Trial> {
  const { faults } = job.test;
  await using rounds = new ReusedMachine(job, variant, signal, 'nth' in faults);
  const plain = await rounds.run();
  const whole = plain.trial;
  if (whole.failures.length > 0) return whole;
  const repeatable = plain.sound && (await isRepeatable(rounds, whole));

  async function fail(point: FaultPoint, afresh = !repeatable): Promise<boolean | undefined> {
    if (afresh) await rounds[Symbol.asyncDispose]();
    // The first run on a kernel fills caches, and so would count its allocations differently.
    if (repeatable && rounds.fresh) merge(whole, (await rounds.run()).trial);
    const round = await rounds.run(point);
    const { reached } = round.injector;
    const text = merge(whole, round.trial, point) && (await describeAllocation(round, job));
    if (text) whole.notes.push({ code: 'failed-allocation', text });
    const unprovoked = reached === false ? round.trial.failures.filter(isFair) : [];
    // An earlier round that ended halfway may have left something in this one's way.
    if (unprovoked.length > 0 && !afresh) return fail(point, true);
    whole.failures.push(...unprovoked);
    return reached;
  }

  if ('nth' in faults) {
    if ((await fail(faults)) === false)
      whole.failures.push({
        kind: 'unchecked',
        text: `${formatFault(faults)} names an allocation that the steps do not reach`,
      });
    return whole;
  }
  let [failed, stops] = [0, 0];
  for (const series of faults.filter((it) => plain.injector.has(it))) {
    for (let nth = 1; ; nth++, failed++) {
      if (stops === mostStops || nth > mostFaults || whole.failures.some(({ kind }) => kind === 'environment')) {
        whole.failures.push({ kind: 'unchecked', text: `the sweep gave up before ${formatFault({ series, nth })}` });
        return whole;
      }
      const reached = await fail({ series, nth });
      if (reached === false) break;
      if (reached === undefined) stops++;
    }
  }
  const text =
    failed === 0
      ? 'the steps cause no allocation in a module, so none was failed'
      : `${failed} allocation${failed === 1 ? ' was' : 's were'} failed in turn`;
  whole.notes.push({ code: 'swept', text });
  return whole;
}
