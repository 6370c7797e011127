import type { Mark } from './search.js';
import type { Outcome } from './subject.js';

/** What was made of one commit. */
export interface Judgement {
  mark: Mark;
  reason: string;
  /** For a bad commit, a run that shows it. */
  evidence?: Outcome;
  /** The host was at fault, so the commit is worth another try in a later search. */
  unlucky?: boolean;
}

/** What is searched for, as the two ends showed it. It is stored as JSON, for a search that is resumed. */
export interface Quarry {
  /** The id of the test that shows it. */
  test: string;
  description: string;
  ends: Record<'good' | 'bad', Judgement>;
}

/** One kind of search. */
export interface BisectStrategy<Sought extends Quarry = Quarry> {
  /** Runs both ends, and refuses them unless they differ as they should. */
  confirm(): Promise<Sought>;
  judge(commit: string, quarry: Sought): Promise<Judgement>;
}

/** The first two lines of why a test did not pass, as one. */
export function briefly({ result }: Outcome): string {
  const text = (result.message ?? result.status).split('\n').slice(0, 2).join(': ').replace(/:: /, ': ');
  return text.length > 300 ? `${text.slice(0, 300)}…` : text;
}

/** The judgement of a commit at which a run could tell nothing. */
export function skipFor(outcome: Outcome): Judgement {
  const { status } = outcome.result;
  if (outcome.stuck) return { mark: 'skip', reason: briefly(outcome) };
  const lead = { skip: 'the test is skipped', error: 'the host failed', fail: 'another failure', pass: 'it passes' };
  return { mark: 'skip', reason: `${lead[status]}: ${briefly(outcome)}`, unlucky: status === 'error' };
}
