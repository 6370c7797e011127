import type { CaseResult } from '../../../results/results.js';
import type { CaseTree } from './parse.js';

/** The trees as results.json lists them. Where siblings share a name, the later ones are numbered. */
export function listCases(trees: readonly CaseTree[], parents: string[] = []): CaseResult[] {
  const taken = new Map<string, number>();
  return trees.flatMap(({ name, status, message, children }) => {
    let unique = name;
    while (taken.has(unique)) {
      taken.set(name, (taken.get(name) ?? 1) + 1);
      unique = `${name} (${taken.get(name)})`;
    }
    taken.set(unique, 1);
    const path = [...parents, unique];
    return [{ path, status, message }, ...listCases(children, path)];
  });
}

/** The cases that have no others in them. */
export function leavesOf(cases: readonly CaseResult[]): CaseResult[] {
  return cases.filter(({ path }, index) => (cases[index + 1]?.path.length ?? 0) <= path.length);
}

/** The failed cases that have no failed ones in them, and so are the ones to blame. */
export function innermostFailures(cases: readonly CaseResult[]): CaseResult[] {
  return leavesOf(cases.filter(({ status }) => status === 'fail'));
}

const mostShown = 10;

/** The cases to blame, as lines of a message. */
export function describeFailedCases(cases: CaseResult[]): string[] {
  const failed = innermostFailures(cases);
  if (failed.length === 0) return [];
  // What each printed is in its case; the message has room for that of the first few.
  const shown = failed
    .slice(0, mostShown)
    .flatMap(({ path, message = '' }, index) => [
      `not ok: ${path.join(' › ')}`,
      ...(index < 3 && message ? message.split('\n').map((line) => `  ${line}`) : []),
    ]);
  return [...shown, ...(failed.length > mostShown ? [`and ${failed.length - mostShown} more`] : [])];
}

/** Why a test that nothing failed in is no pass either: it has cases, and all of them skipped. */
export function whyAllSkipped(cases: readonly CaseResult[]): string | undefined {
  if (cases.length === 0 || cases.some(({ status }) => status !== 'skip')) return undefined;
  const reason = cases.find(({ message }) => message)?.message;
  return `every case was skipped${reason ? `: ${reason}` : ''}`;
}
