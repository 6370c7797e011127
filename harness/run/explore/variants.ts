import { groupBy } from '../../base/group-by.js';
import type { Note } from '../../results/notes.js';
import type { CaseResult, Failure, FindingResult } from '../../results/results.js';
import type { FindingRule } from '../../spec/suite/finding-rules.js';
import { keyOfResult } from '../engine/judge.js';
import { runTrial, type Trial } from '../engine/trial.js';
import type { Job } from '../plan/job.js';

/** One way to run a test. */
export interface Variant {
  job: Job;
  /** The order for the test's `interleave`. */
  order?: string;
  /** Picks the parts of the trial that count towards the verdict. By default all of it counts. */
  keep?(trial: Trial): Partial<Trial>;
}

/** A source of variants. Each `yield` runs a variant and evaluates to its trial, so the source can choose the next. */
export type Variants<Result = void> = AsyncGenerator<Variant, Result, Trial>;

/** Once the log is this long, its next part starts it anew. The part that fails is the last, so it is always kept. */
const longestTranscript = 2 ** 22;

/** The evidence of all trials of a test. */
export class MergedTrials {
  failures: Failure[] = [];
  readonly findings: FindingResult[] = [];
  readonly suspects: FindingResult[] = [];
  readonly notes: Note[] = [];
  readonly seen = new Set<FindingRule>();
  readonly silenced = new Set<string>();
  cases: CaseResult[] = [];
  transcript = '';
  /** The order whose failure ended the search. */
  failedOrder?: string;
  /** The lines that show what the threads did in that order. */
  story?: string[];
  /** The options that repeat the test's failure. */
  replay?: string[];

  add(trial: Partial<Trial>): void {
    const byKey = groupBy(this.findings, keyOfResult);
    for (const finding of trial.findings ?? []) {
      const key = keyOfResult(finding);
      const [earlier] = byKey.get(key) ?? [];
      if (earlier) earlier.count += finding.count;
      else {
        this.findings.push(finding);
        byKey.set(key, [finding]);
      }
    }
    this.failures.push(...(trial.failures ?? []));
    this.suspects.push(...(trial.suspects ?? []));
    for (const note of trial.notes ?? []) this.notes.push(note);
    for (const rule of trial.seen ?? []) this.seen.add(rule);
    for (const name of trial.silenced ?? []) this.silenced.add(name);
    this.cases = trial.cases ?? this.cases;
    this.transcript += trial.transcript ?? '';
  }

  /** Starts a new part of the log. */
  head(line: string): void {
    this.transcript = `${this.transcript.length < longestTranscript ? this.transcript : ''}# ${line}\n`;
  }
}

/** Runs every variant of a source and merges the trials. The source may read and amend the merged evidence. */
export async function runVariants(
  source: (merged: MergedTrials) => Variants,
  signal: AbortSignal,
): Promise<MergedTrials> {
  const merged = new MergedTrials();
  const variants = source(merged);
  try {
    for (let next = await variants.next(); !next.done; ) {
      const { job, order, keep } = next.value;
      const trial = await runTrial(job, order, signal);
      merged.add(keep?.(trial) ?? trial);
      next = await variants.next(trial);
    }
    return merged;
  } finally {
    await variants.return();
  }
}
