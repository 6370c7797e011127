import { symbolise } from '../findings/symbolise.js';
import { type FaultPoint, formatFault, mostFaults } from '../spec/faults.js';
import { symbolsOf } from './evidence.js';
import type { Job } from './job.js';
import type { FindingResult } from './results.js';
import { type Round, Rounds } from './rounds.js';
import type { Trial, Trouble } from './trial.js';

/** A sweep that has lost this many kernels has failed already, and each further one is slow. */
const mostStops = 20;

const isSame = (a: FindingResult, b: FindingResult): boolean =>
  a.kind === b.kind && a.title === b.title && a.file === b.file && a.line === b.line && a.excused === b.excused;

const isNew = (finding: FindingResult, whole: Trial): boolean => !whole.findings.some((it) => isSame(it, finding));

/** Once an allocation has failed, a step may give any answer, or wait for what will not come now. */
const isFair = ({ type, phase, message }: Trouble): boolean =>
  typeof phase === 'number' && (type === 'mismatch' || (type === 'halt' && message.includes('it could be killed')));

/** Says which allocation failed, as far as the kernel told. */
async function describeAllocation({ injector }: Round, { kernel }: Job): Promise<string | undefined> {
  const report = { kind: 'warning', title: '', text: '', index: 0, fatal: false, frames: injector.stack() } as const;
  const { file, line, source = '' } = await symbolise(report, symbolsOf(kernel, injector.session?.modules.symbols));
  return file && `the allocation that failed is at ${file}:${line}   ${source}`;
}

/** Adds to the whole what is new in the round that failed `fault`. */
async function merge(whole: Trial, round: Round, fault: FaultPoint, job: Job): Promise<void> {
  const { findings, troubles, seen, silenced, transcript } = round.trial;
  const fresh = findings.filter((finding) => isNew(finding, whole));
  const isRepeat = fresh.length === 0 && findings.some(({ kind, excused }) => kind !== 'leak' && !excused);
  const wrong = troubles.filter(
    (trouble) =>
      !isFair(trouble) &&
      !(isRepeat && trouble.type === 'halt') &&
      !whole.troubles.some(({ message }) => message.endsWith(trouble.message)),
  );
  for (const rule of seen) whole.seen.add(rule);
  whole.silenced.push(...silenced);
  if (fresh.length === 0 && wrong.length === 0) return;
  whole.findings.push(...fresh.map((finding) => ({ ...finding, fault })));
  whole.troubles.push(...wrong.map((it) => ({ ...it, message: `with ${formatFault(fault)}, ${it.message}` })));
  whole.transcript += `# ${formatFault(fault)}\n${transcript}`;
  const allocation = await describeAllocation(round, job);
  if (allocation) whole.notes.push(allocation);
}

/**
 * Runs a test as it is, and then once for each allocation that its steps cause in a module, with that one failing.
 * It goes on after a finding, and returns all as one trial.
 */
export async function sweep(job: Job, variant: string | undefined, signal: AbortSignal): Promise<Trial> {
  const { faults } = job.test;
  await using rounds = new Rounds(job, variant, signal, 'nth' in faults);
  const plain = await rounds.run();
  const whole = plain.trial;
  if (whole.troubles.length > 0) return whole;

  // A test that leaves a file behind, or a module that cannot be loaded twice, needs a fresh kernel for each round.
  const again = plain.sound ? await rounds.run() : undefined;
  const repeatable = again?.sound === true && again.trial.troubles.length === 0;
  // Such a module draws warnings of nodes that exist already. Anything graver is a defect.
  const grave = again?.trial.findings.filter((it) => it.kind !== 'warning' && isNew(it, whole)) ?? [];
  whole.findings.push(...grave);
  if (grave.length > 0) whole.transcript += `# a second run on the same kernel\n${again?.trial.transcript}`;

  async function fail(point: FaultPoint, afresh = !repeatable): Promise<boolean | undefined> {
    if (afresh) await rounds[Symbol.asyncDispose]();
    // The first run on a kernel fills caches, and so would count its allocations differently.
    if (repeatable && rounds.fresh) await rounds.run();
    const round = await rounds.run(point);
    const { reached } = round.injector;
    await merge(whole, round, point, job);
    const unprovoked = reached === false ? round.trial.troubles.filter(isFair) : [];
    // An earlier round that ended halfway may have left something in this one's way.
    if (unprovoked.length > 0 && !afresh) return fail(point, true);
    whole.troubles.push(...unprovoked);
    return reached;
  }

  if ('nth' in faults) {
    if ((await fail(faults)) === false)
      whole.troubles.push({
        type: 'mismatch',
        phase: 'teardown',
        message: `${formatFault(faults)} names an allocation that the steps do not reach`,
      });
    return whole;
  }
  let [failed, stops] = [0, 0];
  for (const series of faults.filter((it) => plain.injector.has(it))) {
    for (let nth = 1; ; nth++, failed++) {
      if (stops === mostStops || nth > mostFaults || whole.troubles.some(({ type }) => type === 'error')) {
        const message = `the sweep gave up before ${formatFault({ series, nth })}`;
        whole.troubles.push({ type: 'mismatch', phase: 'teardown', message });
        return whole;
      }
      const reached = await fail({ series, nth });
      if (reached === false) break;
      if (reached === undefined) stops++;
    }
  }
  whole.notes.push(
    failed === 0
      ? 'the steps cause no allocation in a module, so none was failed'
      : `${failed} allocation${failed === 1 ? ' was' : 's were'} failed in turn`,
  );
  return whole;
}
