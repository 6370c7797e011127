import { isDeepStrictEqual } from 'node:util';
import { isHalt, isWrongAnswer } from '../../results/failures.js';
import { isSampled } from '../../results/finding-identity.js';
import type { Failure, FindingResult } from '../../results/results.js';
import type { FindingKind } from '../../spec/suite/finding-kinds.js';
import type { ProbeRun } from './prober.js';
import type { ProbeCall } from './probes/calls.js';

/** The function that a finding's title names. */
export function functionOf({ title }: FindingResult): string | undefined {
  return / in (\w+)(?:, after unload)?$| called from (\w+)$/.exec(title)?.slice(1).find(Boolean);
}

const isPendingAtUnload = ({ kind, title }: FindingResult): boolean =>
  kind === 'debug-objects' && title.endsWith('after unload');

/** Groups findings by the fix that they need, and so is coarser than `keyWithinBuild`. */
export function defectKey(finding: FindingResult): string {
  const { kind, title, file, path = file, line } = finding;
  if (isSampled(finding)) return `stuck ${path} ${functionOf(finding) ?? title}`;
  // Its line is that of the call which armed the timer, or that of the handler if the call is not known.
  if (isPendingAtUnload(finding)) return `${kind} ${title}`;
  // A timer that fires after the unload has the line that armed it last, which may be its handler's own.
  if (/^oops: instruction fetch in .*, after unload$/.test(title)) return `${kind} ${path} ${title}`;
  // One call may make several nodes or threads, and one fix then removes all.
  return file === undefined ? `${kind} ${title}` : `${kind} ${path}:${line}`;
}

/** After a finding of these kinds, the kernel may crash or hang anywhere. */
const corrupting: FindingKind[] = ['kasan', 'debug-objects', 'leftover', 'unload-while-open'];
const aftermath: FindingKind[] = ['oops', 'bug', 'panic', 'hang', 'stall'];

/** Whether a finding shows that memory, a list or a count is corrupt, so that no later report on that kernel can be trusted. */
const showsCorruption = ({ kind, title }: FindingResult): boolean =>
  kind === 'kasan' ||
  kind === 'bad-mapping' ||
  /^(WARNING: |BUG: )?(VM_(WARN|BUG)|refcount_t|list_(add|del)|slab corruption)|\b[Bb]ad page\b/.test(title);

/** Whether a finding may be only a consequence of an earlier one. */
export function mayResultFrom(finding: FindingResult, earlier: FindingResult): boolean {
  if (earlier.kind === 'leftover') return finding.kind !== 'leftover' && finding.kind !== 'leak';
  if (earlier.kind === 'unload-while-open') return true;
  if (isPendingAtUnload(earlier)) return finding.kind !== 'leak' && !isPendingAtUnload(finding);
  // In a flood of reports, the last is cut off before its stack names a function.
  if (finding.file === undefined && earlier.title.startsWith(`${finding.title} in `)) return true;
  // KASAN keeps its own records beside an object, and trips over them once an overflow has reached them.
  if (earlier.kind === 'kasan' && finding.stack.some((frame) => frame.function === 'kasan_report')) return true;
  if (showsCorruption(earlier) && typeof earlier.step === 'number') return true;
  return corrupting.includes(earlier.kind) && aftermath.includes(finding.kind);
}

/**
 * The kernel logs nothing for a leaked module reference or a failed second load. This turns them into findings, so that
 * they can be minimised and put in a baseline.
 */
function syntheticFindings({ finished: { result }, stoppedAt, probe, header }: ProbeRun): FindingResult[] {
  const { failures = [], message = '' } = result;
  const base = { report: message, stack: [], count: 1 };
  const { module, fault } = failures.find(({ kind, errno }) => kind === 'unload' && errno === 'EAGAIN') ?? {};
  if (module)
    return [{ ...base, kind: 'leak', title: `a reference to ${module} is never dropped`, step: 'teardown', fault }];
  const errno = failures.find(isWrongAnswer)?.errno;
  if (!errno || stoppedAt?.verb !== 'load' || stoppedAt.role === 'set-up') return [];
  const title = `a second load of ${header.name} fails with ${errno}`;
  return [{ ...base, kind: 'leftover', title, step: probe.calls.indexOf(stoppedAt) + 1 }];
}

export const isPinning = ({ kind, title }: FindingResult): boolean =>
  kind === 'leak' && title.startsWith('a reference to ');

/** A warning on the error path of a kernel function is the kernel's defect, since its caller has not got the error yet. */
export const isKernelsOwn = ({ kind, inFailedCall }: FindingResult): boolean => kind === 'warning' && !!inFailedCall;

/** Returns one finding for each independent defect of a run. */
export function defectsOf(run: ProbeRun): FindingResult[] {
  const found = [
    ...run.finished.result.findings.filter((it) => !it.excused && !isKernelsOwn(it)),
    ...syntheticFindings(run),
  ];
  // During such an unload, the open file's memory is reported as a leak, before the finding that explains it.
  const cause = found.find(({ kind }) => kind === 'unload-while-open');
  const all = found.filter((finding) => finding === cause || finding.step !== cause?.step);
  const explains = (earlier: FindingResult, finding: FindingResult): boolean =>
    defectKey(earlier) === defectKey(finding) || (earlier.fault === finding.fault && mayResultFrom(finding, earlier));
  return all.filter((finding, index) => !all.slice(0, index).some((earlier) => explains(earlier, finding)));
}

/**
 * The findings of a run that only loads and unloads, which every later run will have too. A corruption by the load is left
 * out, because it must go on explaining what follows it.
 */
export function standingFindings({ finished: { result }, probe }: ProbeRun): FindingResult[] {
  const atLoad = ({ step }: FindingResult): boolean => typeof step === 'number' && step < probe.calls.length;
  return result.findings.filter((it) => !it.excused && !(showsCorruption(it) && atLoad(it)));
}

/** The call that corrupted memory, if the kernel reported anything more or stopped after it. */
export function corruptingCall({ finished: { result }, probe }: ProbeRun): ProbeCall | undefined {
  const first = result.findings.find((it) => showsCorruption(it) && !it.excused);
  if (typeof first?.step !== 'number') return undefined;
  const isLater = (it: FindingResult): boolean => it.step !== first.step && defectKey(it) !== defectKey(first);
  const wentOn = result.findings.slice(result.findings.indexOf(first)).some(isLater) || result.failures?.some(isHalt);
  return wentOn ? probe.calls[first.step - 1] : undefined;
}

/** The ways in which the kernel's checks notice one bad access. */
const badAccess: FindingKind[] = ['kasan', 'ubsan', 'oops', 'bug', 'warning', 'overrun', 'panic'];

/** A finding together with the `callKey` of the call that caused it. */
export type CausedFinding = FindingResult & { cause?: string };

/** Whether two detectors saw one defect, as when a pread with no bounds gives an overflow, a BUG and an oops. */
export function isSameDefect(one: CausedFinding, other: CausedFinding): boolean {
  const isOnOneLine = !!one.file && one.path === other.path && one.line === other.line;
  // The node that a call left behind makes that call complain when it runs again.
  if (one.kind === 'leftover' && other.kind === 'warning') return isOnOneLine;
  if (isOnOneLine && one.fault && isDeepStrictEqual(one.fault, other.fault)) return true;
  if (![one, other].every(({ kind, file }) => badAccess.includes(kind) && file) || one.path !== other.path)
    return false;
  if (one.line === other.line) return true;
  const corrupts = [one, other].some(({ kind }) => kind === 'kasan' || kind === 'ubsan');
  return corrupts && one.cause !== undefined && one.cause === other.cause && functionOf(one) === functionOf(other);
}

/** Whether a run ended in a call that only SIGKILL could interrupt. */
export function endedInWait({ finished: { result }, stoppedAt }: ProbeRun): boolean {
  return stoppedAt?.node !== undefined && (result.failures ?? []).some(({ kind }) => kind === 'wait');
}

/** The failures of a run that none of its defects explains. A warning, for example, does not explain a failed load. */
export function unexplained(run: ProbeRun): Failure[] {
  const { failures = [], findings } = run.finished.result;
  const has = (kinds: FindingKind[]): boolean => findings.some(({ kind }) => kinds.includes(kind));
  if (has([...aftermath, 'unload-while-open'])) return [];
  const [own] = syntheticFindings(run);
  return failures.filter((failure) => {
    if (failure.kind === 'finding') return false;
    if (failure.kind === 'wait' && endedInWait(run)) return false;
    if (isHalt(failure)) return !has(corrupting) && !findings.some(showsCorruption);
    return own === undefined || own.step !== failure.phase;
  });
}
