import { CodeError, EnvironmentError } from '../../base/errors.js';
import type { CommitRun } from './commit-tester.js';
import { abbreviate, type Ends } from './history.js';
import type { Mark } from './search.js';

export interface CommitVerdict {
  mark: Mark;
  reason: string;
  /** For a bad commit, a run that shows it. */
  evidence?: CommitRun;
  /** The host was at fault, so the commit is worth another try in a later search. */
  unlucky?: boolean;
}

/** The difference between the two ends that the search looks for. The journal stores it as JSON. */
export interface Regression {
  /** The id of the test that shows the regression. */
  test: string;
  description: string;
  ends: Record<keyof Ends, CommitVerdict>;
}

/** A way to tell good commits from bad ones: by a failure, or by a metric. */
export interface BisectStrategy<Found extends Regression = Regression> {
  /** Runs both ends, and throws unless they differ as the user said. */
  confirm(): Promise<Found>;
  judge(commit: string, regression: Found): Promise<CommitVerdict>;
}

/** The first two lines of a run's message, joined into one. */
export function whyFailed({ result }: CommitRun): string {
  const text = (result.message ?? result.status).split('\n').slice(0, 2).join(': ').replace(/:: /, ': ');
  return text.length > 300 ? `${text.slice(0, 300)}…` : text;
}

/** The verdict for a commit whose run was inconclusive. */
export function skipFor(run: CommitRun): CommitVerdict {
  const { status } = run.result;
  if (run.stuck) return { mark: 'skip', reason: whyFailed(run) };
  const lead = { skip: 'the test is skipped', error: 'the host failed', fail: 'another failure', pass: 'it passes' };
  return { mark: 'skip', reason: `${lead[status]}: ${whyFailed(run)}`, unlucky: status === 'error' };
}

/** Throws if the test could not run at one of the ends. */
export function checkEnd(end: keyof Ends, commit: string, run: CommitRun): void {
  const lead = `--${end} ${abbreviate(commit)} cannot be tested`;
  if (run.stuck === 'build') throw new CodeError(`${lead}: ${run.result.message}`);
  if (run.result.status === 'error') throw new EnvironmentError(`${lead}: ${run.result.message}`);
}
