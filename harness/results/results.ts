import type * as z from 'zod';
import type { resultsSchema } from './schema/results.js';

// Names for the parts of results.json. Each key is defined and documented in schema/.

export type Results = z.infer<typeof resultsSchema>;
export type Change = NonNullable<Results['changes']>[number];
export type MetricComparison = NonNullable<Results['comparisons']>[number];
export type Bisection = NonNullable<Results['bisection']>;
export type CoverageSummary = NonNullable<Results['coverage']>;
/** The keys that `validate` adds. */
export type ValidationResults = Required<Pick<Results, 'changes' | 'comparisons' | 'validation'>>;

export type TestResult = Results['tests'][number];
export type Side = NonNullable<TestResult['side']>;
export type KernelInfo = NonNullable<TestResult['kernel']>;
export type TargetInfo = NonNullable<TestResult['target']>;
export type QuietSetting = NonNullable<TargetInfo['quiet']>[number];
export type CaseResult = NonNullable<TestResult['cases']>[number];
export type CodedNote = NonNullable<TestResult['codedNotes']>[number];
export type NoteCode = CodedNote['code'];
export type FindingResult = TestResult['findings'][number];
export type ScheduleResult = NonNullable<FindingResult['schedule']>;
export type Phase = FindingResult['step'];

/** One reason why a test did not pass. */
export type Failure = NonNullable<TestResult['failures']>[number];
export type FailureKind = Failure['kind'];
export type FailedStep = NonNullable<Failure['step']>;

export function countStatuses(tests: readonly TestResult[]): Record<TestResult['status'], number> {
  const counts = { pass: 0, fail: 0, skip: 0, error: 0 };
  for (const { status } of tests) counts[status]++;
  return counts;
}

/** Whether results hold two sides, as those of `validate` and of `report --base` do. */
export const hasSides = ({ tests }: Results): boolean => tests.some(({ side }) => side);

export const onSide = (tests: readonly TestResult[], side: Side): TestResult[] =>
  tests.filter((test) => test.side === side);

/** The findings that fail a test, because its spec neither expects nor allows them. */
export const unexcused = ({ findings }: TestResult): FindingResult[] => findings.filter(({ excused }) => !excused);
