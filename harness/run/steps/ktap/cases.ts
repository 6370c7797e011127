import type { CaseResult } from '../../../results/results.js';
import type { CaseTree } from './parse.js';

/** Flattens the trees into the list in results.json. Siblings with the same name are numbered from the second on. */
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

/** Returns the cases that have no children. */
export function leavesOf(cases: readonly CaseResult[]): CaseResult[] {
  return cases.filter(({ path }, index) => (cases[index + 1]?.path.length ?? 0) <= path.length);
}

/** Returns the failed cases that have no failed children. These are the cause of the failure. */
export function innermostFailures(cases: readonly CaseResult[]): CaseResult[] {
  return leavesOf(cases.filter(({ status }) => status === 'fail'));
}

const maxShown = 10;

/** Describes the innermost failures, as lines of a message. */
export function describeFailedCases(cases: CaseResult[]): string[] {
  const failed = innermostFailures(cases);
  if (failed.length === 0) return [];
  // Every case keeps its own output, and the message shows only the output of the first three.
  const shown = failed
    .slice(0, maxShown)
    .flatMap(({ path, message = '' }, index) => [
      `not ok: ${path.join(' › ')}`,
      ...(index < 3 && message ? message.split('\n').map((line) => `  ${line}`) : []),
    ]);
  return [...shown, ...(failed.length > maxShown ? [`and ${failed.length - maxShown} more`] : [])];
}

/** Returns the reason to skip a test if it has cases and all of them were skipped. */
export function whyAllSkipped(cases: readonly CaseResult[]): string | undefined {
  if (cases.length === 0 || cases.some(({ status }) => status !== 'skip')) return undefined;
  const reason = cases.find(({ message }) => message)?.message;
  return `every case was skipped${reason ? `: ${reason}` : ''}`;
}
