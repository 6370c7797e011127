import { refusedAllocation } from '../../findings/patterns.js';
import { symbolise } from '../../findings/source/symbolise.js';
import { isHalt, isWrongAnswer } from '../../results/failures.js';
import { keyWithinBuild } from '../../results/finding-identity.js';
import { hasCode } from '../../results/notes.js';
import type { Failure, FindingResult } from '../../results/results.js';
import { type FaultPoint, failsAny, formatFault, maxFaults } from '../../spec/suite/faults.js';
import { stacksOf } from '../detectors/leaks/confirm.js';
import { unexplainedTaints } from '../detectors/taint.js';
import { symbolsOf } from '../engine/evidence.js';
import type { Trial } from '../engine/trial.js';
import type { Job } from '../plan/job.js';
import { Injector } from './injector.js';
import { isFair, ReusedMachine, withoutClashes } from './reused-machine.js';
import type { MergedTrials, Variant, Variants } from './variants.js';

/** A sweep that has crashed this many kernels has failed already, and each further crash is slow. */
const mostStops = 20;

/**
 * Some allocators print a stack when they fail, and a program may abort on the error that it gets. Neither is a defect
 * when kernrig made the allocation fail.
 */
function followsFromFault({ kind, title, stack }: FindingResult): boolean {
  return (
    kind === 'program-crash' ||
    // The kernel does not check that it made an interrupt's files in /proc, and warns when it removes them.
    stack.some((frame) => frame.function === 'unregister_irq_proc') ||
    refusedAllocation.test(title) ||
    (title.startsWith('stack dump') && /^_*(pcpu_alloc|kmem_cache_create)/.test(stack[0]?.function ?? ''))
  );
}

const defectsOf = ({ findings }: Trial, fault?: FaultPoint): FindingResult[] =>
  findings.filter((it) => !(fault && followsFromFault(it)));

/** The parts of a trial that the earlier trials did not show. `fault` is the allocation that failed in it, if any. */
function newIn(trial: Trial, merged: MergedTrials, fault?: FaultPoint): Partial<Trial> {
  const defects = defectsOf(trial, fault);
  const keyOf = (finding: FindingResult): string => `${keyWithinBuild(finding)} ${finding.excused}`;
  const known = new Set(merged.findings.map(keyOf));
  const findings = defects.filter((finding) => !known.has(keyOf(finding)));
  const repeatsFinding = findings.length === 0 && defects.some(({ kind, excused }) => kind !== 'leak' && !excused);
  const isKnown = ({ kind, phase, text }: Failure): boolean =>
    merged.failures.some((it) => it.kind === kind && it.phase === phase && it.text === text);
  // Once an allocation has failed, a step may give any answer, or wait for something that will not happen.
  const failures = trial.failures.filter(
    (it) => !(fault && isFair(it)) && !(repeatsFinding && isHalt(it)) && !isKnown(it),
  );
  const suspects = trial.suspects.filter(
    (suspect) => !merged.suspects.some((it) => stacksOf(it) === stacksOf(suspect)),
  );
  const heading = fault ? formatFault(fault) : 'another run in which no allocation fails';
  return {
    findings: findings.map((it) => ({ ...it, fault })),
    failures: failures.map((it) => ({ ...it, fault })),
    suspects: suspects.map((it) => ({ ...it, fault })),
    notes: trial.notes.filter((note) => hasCode(note, 'unchecked')),
    seen: trial.seen,
    silenced: trial.silenced,
    transcript: findings.length + failures.length > 0 ? `# ${heading}\n${trial.transcript}` : '',
  };
}

/** Names the innermost call from a module into the kernel. Undefined if the stack ends in a module, or has none. */
function callIntoKernel({ stack }: Pick<FindingResult, 'stack'>): string | undefined {
  const index = stack.findIndex(({ module }) => module !== undefined);
  const [callee, caller] = [stack[index - 1], stack[index]];
  return callee && caller?.line !== undefined ? `${caller.file}:${caller.line} ${callee.function}` : undefined;
}

/** Names the line of the allocation that failed, if the kernel printed its stack, and marks the findings inside its call. */
async function explainAllocation(
  injector: Injector,
  { kernel }: Job,
  findings: FindingResult[],
): Promise<string | undefined> {
  const report = { kind: 'warning', title: '', text: '', index: 0, fatal: false, frames: injector.stack() } as const;
  const allocation = await symbolise(report, symbolsOf(kernel, injector.session?.modules.symbols));
  const { file, line, source = '' } = allocation;
  const call = callIntoKernel(allocation);
  for (const finding of findings) if (call && callIntoKernel(finding) === call) finding.inFailedCall = true;
  return file && `the allocation that failed is at ${file}:${line}   ${source}`;
}

/**
 * Runs a test as it is. If the test has `faults`, it then runs once for each allocation that its steps cause in a
 * module, with that allocation failing. The sweep goes on after a finding.
 */
export async function* eachFault(job: Job, order: string | undefined, merged: MergedTrials): Variants {
  const { faults } = job.test;
  if (!failsAny(faults)) return void (yield { job, order });
  await using machine = new ReusedMachine(job, () => new Injector(job.kernel, 'nth' in faults));

  /** Runs one trial, and replaces the machine unless its kernel is unharmed. */
  async function* round(keep: Variant['keep'], fault?: FaultPoint): Variants<{ trial: Trial; injector: Injector }> {
    const { job: next, detector: injector } = await machine.next();
    injector.point = fault;
    const trial = yield { job: next, order, keep };
    const unharmed =
      trial.failures.every(isWrongAnswer) &&
      defectsOf(trial, fault).every(({ kind }) => kind === 'leak') &&
      unexplainedTaints(injector.session?.taint ?? 0, []).length === 0;
    if (!unharmed) await machine[Symbol.asyncDispose]();
    return { trial, injector };
  }

  const plain = yield* round(undefined);
  if (merged.failures.length > 0) return;
  let repeatable = false;
  if (!machine.fresh) {
    const { failures, findings } = (yield* round((it) => newIn(withoutClashes(it), merged))).trial;
    repeatable = !machine.fresh && failures.length === 0;
    const why = failures[0]?.text ?? findings[0]?.title ?? 'the kernel is tainted';
    if (!repeatable)
      merged.notes.push(`a second run on the same kernel goes differently (${why}), so each round got a fresh kernel`);
  }

  /** Fails one allocation. Returns whether the steps reached it, or undefined if the kernel stopped. */
  async function* fail(fault: FaultPoint, afresh = !repeatable): Variants<boolean | undefined> {
    if (afresh) await machine[Symbol.asyncDispose]();
    // The first run on a kernel fills caches, and so would count its allocations differently.
    if (repeatable && machine.fresh) yield* round((it) => newIn(it, merged));
    const [findings, failures] = [merged.findings.length, merged.failures.length];
    const { trial, injector } = yield* round((it) => newIn(it, merged, fault), fault);
    const isNews = merged.findings.length > findings || merged.failures.length > failures;
    const text = isNews && (await explainAllocation(injector, job, merged.findings.slice(findings)));
    if (text) merged.notes.push({ code: 'failed-allocation', text });
    const unprovoked = injector.reached === false ? trial.failures.filter(isFair) : [];
    // An earlier trial that ended halfway may have left something in this one's way.
    if (unprovoked.length > 0 && !afresh) return yield* fail(fault, true);
    merged.failures.push(...unprovoked);
    return injector.reached;
  }

  const giveUp = (text: string): void => void merged.failures.push({ kind: 'unchecked', text });
  if ('nth' in faults) {
    if ((yield* fail(faults)) === false)
      giveUp(`${formatFault(faults)} names an allocation that the steps do not reach`);
    return;
  }
  let [failed, stops] = [0, 0];
  for (const series of faults.filter((it) => plain.injector.has(it))) {
    for (let nth = 1; ; nth++, failed++) {
      if (stops === mostStops || nth > maxFaults || merged.failures.some(({ kind }) => kind === 'environment'))
        return giveUp(`the sweep gave up before ${formatFault({ series, nth })}`);
      const reached = yield* fail({ series, nth });
      if (reached === false) break;
      if (reached === undefined) stops++;
    }
  }
  const text =
    failed === 0
      ? 'the steps cause no allocation in a module, so none was failed'
      : `${failed} allocation${failed === 1 ? ' was' : 's were'} failed in turn`;
  merged.notes.push({ code: 'swept', text });
}
