import { isHalt, isWrongAnswer } from '../../results/failures.js';
import { isSampled } from '../../results/finding-identity.js';
import type { Failure, FindingResult } from '../../results/results.js';
import type { FindingKind } from '../../spec/suite/finding-kinds.js';
import type { Outcome } from './prober.js';

/** The function that a finding's title names. */
export function functionOf({ title }: FindingResult): string | undefined {
  return / in (\w+)(?:, after unload)?$| called from (\w+)$/.exec(title)?.slice(1).find(Boolean);
}

/** The same for all findings of one defect, however it was reached. */
export function identity(finding: FindingResult): string {
  const { kind, title, file, path = file, line } = finding;
  if (isSampled(finding)) return `stuck ${path} ${functionOf(finding) ?? title}`;
  // One call may make several nodes or threads, and one fix then removes all.
  return file === undefined ? `${kind} ${title}` : `${kind} ${path}:${line}`;
}

/** After these, the kernel may crash or hang at any place. */
const corrupting: FindingKind[] = ['kasan', 'debug-objects', 'leftover', 'unload-while-open'];
const aftermath: FindingKind[] = ['oops', 'bug', 'panic', 'hang', 'stall'];

/** Whether a finding may be no more than the result of an earlier one. */
export function follows(finding: FindingResult, earlier: FindingResult): boolean {
  if (earlier.kind === 'leftover') return finding.kind !== 'leftover' && finding.kind !== 'leak';
  if (earlier.kind === 'unload-while-open') return true;
  // In a flood of reports, the last is cut off before its stack names a function.
  if (finding.file === undefined && earlier.title.startsWith(`${finding.title} in `)) return true;
  // KASAN keeps its own records beside an object, and trips over them once an overflow has reached them.
  if (earlier.kind === 'kasan' && finding.stack.some((frame) => frame.function === 'kasan_report')) return true;
  return corrupting.includes(earlier.kind) && aftermath.includes(finding.kind);
}

/** Two defects show only in what the kernel answers. As findings, they can be narrowed down and put in a baseline. */
function unreported({ finished: { result }, stoppedAt, probe, heading }: Outcome): FindingResult[] {
  const { failures = [], message = '' } = result;
  const base = { report: message, stack: [], count: 1 };
  const pinned = failures.find(({ kind, errno }) => kind === 'unload' && errno === 'EAGAIN')?.module;
  if (pinned) return [{ ...base, kind: 'leak', title: `a reference to ${pinned} is never dropped`, step: 'teardown' }];
  const errno = failures.find(isWrongAnswer)?.errno;
  if (!errno || stoppedAt?.verb !== 'load' || stoppedAt.role === 'set-up') return [];
  const title = `a second load of ${heading.name} fails with ${errno}`;
  return [{ ...base, kind: 'leftover', title, step: probe.calls.indexOf(stoppedAt) + 1 }];
}

/** The findings of a run that stand for defects of their own, each once. */
export function defectsOf(outcome: Outcome): FindingResult[] {
  const found = [...outcome.finished.result.findings, ...unreported(outcome)];
  // What an open file holds is reported as a leak in the course of such an unload, and so before its cause.
  const cause = found.find(({ kind }) => kind === 'unload-while-open');
  const all = found.filter((finding) => finding === cause || finding.step !== cause?.step);
  const sameRound = (a: FindingResult, b: FindingResult): boolean => a.fault === b.fault;
  return all.filter(
    (finding, index) =>
      !all
        .slice(0, index)
        .some(
          (earlier) =>
            identity(earlier) === identity(finding) || (sameRound(earlier, finding) && follows(finding, earlier)),
        ),
  );
}

/** Whether a run ended in a call that no signal but SIGKILL would end. */
export function endedInWait({ finished: { result }, stoppedAt }: Outcome): boolean {
  return stoppedAt?.node !== undefined && (result.failures ?? []).some(({ kind }) => kind === 'wait');
}

/** The failures of a run that none of its defects accounts for. A warning, say, is no reason for a load to fail. */
export function unexplained(outcome: Outcome): Failure[] {
  const { failures = [], findings } = outcome.finished.result;
  const has = (kinds: FindingKind[]): boolean => findings.some(({ kind }) => kinds.includes(kind));
  if (has([...aftermath, 'unload-while-open'])) return [];
  const [own] = unreported(outcome);
  return failures.filter((failure) => {
    if (failure.kind === 'finding') return false;
    if (failure.kind === 'wait' && endedInWait(outcome)) return false;
    if (isHalt(failure)) return !has(corrupting);
    return own === undefined || own.step !== failure.phase;
  });
}
