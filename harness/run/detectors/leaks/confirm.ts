import { groupBy } from '../../../base/group-by.js';
import { isWrongAnswer } from '../../../results/failures.js';
import type { FindingResult } from '../../../results/results.js';
import { allSteps } from '../../engine/action.js';
import { fits } from '../../engine/judge.js';
import type { Trial } from '../../engine/trial.js';
import type { Job } from '../../plan/job.js';

/** A suspect's report is a count, which varies, and then the stacks of all that one call allocated. */
export const stacksOf = ({ report }: FindingResult): string => report.slice(report.indexOf('\n'));

const isSamePlace = (a: FindingResult, b: FindingResult): boolean => a.file === b.file && a.line === b.line;

/**
 * Decides whether memory that outlived a test's modules is leaked or is the kernel's to keep, by running the test
 * again under kmemleak, and adds the leaks to the trial's findings. That is slow, so each suspect is decided once
 * for a whole suite. One that stays undecided gets a note.
 */
export async function confirmLeaks(trial: Trial, job: Job, rerun: (job: Job) => Promise<Trial>): Promise<void> {
  const { test, lostByStack } = job;
  // Such a test has had its scan.
  if (job.leaks?.name === 'kmemleak') return;
  const all = trial.suspects.filter(({ excused }) => excused !== 'allowed');
  const open = allSteps(test.steps).some(({ action }) => action.interactive) ? [] : all;
  for (const [fault, suspects] of groupBy(open, (it) => it.fault)) {
    if (suspects.every((it) => lostByStack.has(stacksOf(it)))) continue;
    const scanning = await job.underKmemleak({ ...test, faults: fault ?? [] });
    if (!scanning) break;
    const again = await rerun(scanning);
    trial.transcript += `# the test again under kmemleak, to see whether what its modules left is lost\n${again.transcript}`;
    // A race may show in this run alone.
    const others = again.findings.filter(({ kind, excused }) => kind !== 'leak' && !excused);
    trial.findings.push(
      ...others.filter((it) => !trial.findings.some((old) => old.kind === it.kind && isSamePlace(old, it))),
    );
    for (const suspect of suspects) {
      const lost = again.findings.some((it) => it.kind === 'leak' && isSamePlace(it, suspect));
      // A run that ended before its scan, or that did not leave the memory, clears nothing.
      const scanned = again.failures.every(isWrongAnswer) && again.suspects.some((it) => isSamePlace(it, suspect));
      if (lost || scanned) lostByStack.set(stacksOf(suspect), lost);
    }
  }
  for (const suspect of all) {
    const lost = lostByStack.get(stacksOf(suspect));
    const text = `memory from ${suspect.file}:${suspect.line} outlived its module, and no scan could tell whether it is lost; "leaks: kmemleak" scans in the test itself`;
    if (lost === undefined) trial.notes.push({ code: 'unchecked', text });
    if (!lost) continue;
    trial.findings.push(suspect);
    for (const rule of test.findings.expect) if (fits(rule, suspect)) trial.seen.add(rule);
  }
}
