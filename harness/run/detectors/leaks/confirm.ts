import { groupBy } from '../../../base/group-by.js';
import { isWrongAnswer } from '../../../results/failures.js';
import type { FindingResult } from '../../../results/results.js';
import { allSteps } from '../../engine/action.js';
import { fits } from '../../engine/judge.js';
import type { MergedTrials } from '../../explore/variants.js';
import type { Job } from '../../plan/job.js';

/** Identifies a suspected leak by its allocation stacks. The report's first line is a count, which varies. */
export const stacksOf = ({ report }: FindingResult): string => report.slice(report.indexOf('\n'));

const isSamePlace = (a: FindingResult, b: FindingResult): boolean => a.file === b.file && a.line === b.line;

/**
 * Decides whether memory that outlived a test's modules is leaked or belongs to the kernel, by running the test again
 * under kmemleak. Confirmed leaks become findings, and undecided ones get a note. The run is slow, so each allocation
 * stack is decided once for a whole suite.
 */
export async function confirmLeaks(
  merged: MergedTrials,
  job: Job,
  rerun: (job: Job) => Promise<MergedTrials>,
): Promise<void> {
  const { test, lostByStack } = job;
  const all = merged.suspects.splice(0).filter(({ excused }) => excused !== 'allowed');
  // kmemleak has scanned already in this case.
  if (job.leaks?.name === 'kmemleak') return;
  const open = allSteps(test.steps).some(({ action }) => action.interactive) ? [] : all;
  for (const [fault, suspects] of groupBy(open, (it) => it.fault)) {
    if (suspects.every((it) => lostByStack.has(stacksOf(it)))) continue;
    const scanning = await job.underKmemleak({ ...test, faults: fault ?? [] });
    if (!scanning) break;
    const again = await rerun(scanning);
    merged.transcript += `# the test again under kmemleak, to see whether what its modules left is lost\n${again.transcript}`;
    // A race may show only in the second run.
    const others = again.findings.filter(({ kind, excused }) => kind !== 'leak' && !excused);
    merged.findings.push(
      ...others.filter((it) => !merged.findings.some((old) => old.kind === it.kind && isSamePlace(old, it))),
    );
    for (const suspect of suspects) {
      const lost = again.findings.some((it) => it.kind === 'leak' && isSamePlace(it, suspect));
      // A run that ended before its scan, or that did not leave the memory behind, proves nothing.
      const scanned = again.failures.every(isWrongAnswer) && again.suspects.some((it) => isSamePlace(it, suspect));
      if (lost || scanned) lostByStack.set(stacksOf(suspect), lost);
    }
  }
  for (const suspect of all) {
    const lost = lostByStack.get(stacksOf(suspect));
    const text = `memory from ${suspect.file}:${suspect.line} outlived its module, and no scan could tell whether it is lost; "leaks: kmemleak" scans in the test itself`;
    if (lost === undefined) merged.notes.push({ code: 'unchecked', text });
    if (!lost) continue;
    merged.add({ findings: [suspect] });
    for (const rule of test.findings.expect) if (fits(rule, suspect)) merged.seen.add(rule);
  }
}
