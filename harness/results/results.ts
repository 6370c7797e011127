import type { Cell } from '../spec/project/cell.js';
import type { FaultPoint } from '../spec/suite/faults.js';
import type { MetricVerdict } from '../stats/compare.js';
import type { Interval } from '../stats/intervals.js';
import type { Finding } from './finding.js';
import type { Metric } from './metric.js';
import type { Validation } from './validation.js';

/** A top-level step, counted from 1, or what comes before or after the steps. */
export type Phase = number | 'setup' | 'teardown';

export interface FindingResult extends Finding {
  step: Phase;
  /** Whether the spec named it; if not, it failed the test. */
  excused?: 'expected' | 'allowed';
  /** In a fault sweep, the first allocation whose failure caused it. */
  fault?: FaultPoint;
  /** How often it was reported. */
  count: number;
}

/** The ways in which a test fails. docs/cli.md explains each to users. */
export type FailureKind =
  /** A step did not answer as expected. */
  | 'answer'
  /** A number was past its `min` or `max`. */
  | 'bound'
  /** Time ran out, and the test's processes could be killed. */
  | 'timeout'
  /** The same, while one of them slept in a module. */
  | 'wait'
  /** Time ran out, and the kernel was stuck or had crashed. */
  | 'hang'
  /** The guest rebooted, powered off or crashed, or its agent died. */
  | 'stop'
  | 'finding'
  | 'missing-finding'
  /** The kernel has a taint flag that no report explains. */
  | 'taint'
  /** The wrong number of an `interleave`'s orders failed. */
  | 'orders'
  | 'load'
  | 'unload'
  /** One of kernrig's checks could not run. */
  | 'unchecked'
  | 'build'
  | 'boot'
  | 'environment'
  /** The spec turned out to be wrong once its kernel or modules were built. */
  | 'spec'
  /** What a comparison with the base made of the test. */
  | 'comparison';

/** A step of a spec, or a part of the set-up or teardown, which has no file. */
export interface FailedStep {
  name: string;
  file?: string;
  line?: number;
}

/** One reason why a test did not pass: an entry of `tests[].failures` in results.json. */
export interface Failure {
  kind: FailureKind;
  /** Absent if the failure belongs to the test as a whole. */
  phase?: Phase;
  /** The innermost step at fault. */
  step?: FailedStep;
  /** Where in the outer steps that was, outermost first: "round 3 of 5", "thread a". */
  within?: string[];
  /** The steps that other threads were in when the test was halted. */
  alongside?: FailedStep[];
  /** The order of the test's `interleave`. */
  variant?: string;
  /** In a fault sweep, the allocation that was failed. */
  fault?: FaultPoint;
  /** The name of the errno that a call failed with. */
  errno?: string;
  /** The module that did not load or unload. */
  module?: string;
  /** The index of the finding in the test's `findings`. */
  finding?: number;
  /** The line of the compiler's first error. */
  source?: { file: string; line: number };
  /** The reason, on one line. */
  text: string;
  /** Further lines, such as the end of a command's output. */
  detail?: string[];
}

/** What a note that programs act on is about. */
export type NoteCode =
  /** From `check`: something is odd, but may be meant. */
  | 'advice'
  /** A detector switched itself off before the test ended. */
  | 'detector-off'
  /** One of kernrig's checks was left out. */
  | 'unchecked'
  /** Where the allocation is that a fault sweep failed. */
  | 'failed-allocation'
  /** A fault sweep got to its end. */
  | 'swept';

/** An entry of `tests[].codedNotes` in results.json. */
export interface CodedNote {
  code: NoteCode;
  text: string;
}

/** One KUnit or kselftest result that a `ktap` step read. A parent stands before its children. */
export interface CaseResult {
  /** The names from the outermost parent down to its own; no two cases of a test share them. */
  path: string[];
  status: 'pass' | 'fail' | 'skip';
  /** Why it was skipped, or what it printed before it failed. */
  message?: string;
}

export interface KernelInfo {
  release: string;
  source: string;
  commit?: string;
  profile?: string;
  arch?: string;
  toolchain: string;
  /** The detectors that it was built without. */
  lacks?: string[];
}

/** Without or with the patches that `validate` was given. */
export type Side = 'base' | 'patched';

/** One entry of `tests` in results.json. */
export interface TestResult {
  id: string;
  suite: string;
  name: string;
  /** In a run on several kernels, toolchains, profiles or command lines: those of them that vary. */
  cell?: Cell;
  /** In a validation: without the patches, or with them. */
  side?: Side;
  /** Where the test is written. */
  file: string;
  line: number;
  /** `error` is the fault of the environment or of the spec. */
  status: 'pass' | 'fail' | 'skip' | 'error';
  /** Why it failed or could not run. */
  failures?: Failure[];
  /** The failures as text, or why it was skipped. It is for people, and no code reads it. */
  message?: string;
  /** What a reader should know even of a pass. */
  notes: string[];
  /** Those of the notes that programs act on. */
  codedNotes?: CodedNote[];
  durationMs: number;
  kernel?: KernelInfo;
  target?: TargetInfo;
  /** The detectors that were active for the whole test. */
  detectors: string[];
  findings: FindingResult[];
  metrics: Metric[];
  /** Present if it has any. A case that fails also fails the test. */
  cases?: CaseResult[];
  /** Pictures of its metrics, relative to the results' folder. */
  plots?: string[];
  /** What `collect` brought back, relative to the results' folder. */
  collected?: string[];
  /** Its log, relative to the results' folder. */
  log?: string;
  /** The command that runs it again. */
  again?: string;
}

type WhichTest = Pick<TestResult, 'id' | 'suite' | 'name' | 'cell'>;

/** One entry of `changes`. A test that passes on both sides has none. */
export interface Change extends WhichTest {
  change: 'broke' | 'fixed' | 'still-failing' | 'flaky';
  /** Why it counts as broken, where it did not simply go from pass to fail. */
  reason?: string;
  /** The titles of the findings that only the patched side has. */
  newFindings: string[];
  /** The status of each run. */
  runs: Record<Side, TestResult['status'][]>;
}

/** One entry of `comparisons`. `base` and `patched` are medians. */
export interface MetricComparison
  extends WhichTest,
    Pick<Metric, 'metric' | 'params' | 'unit' | 'clock' | 'rehearsal' | 'better'>,
    Record<Side, number> {
  /** For `patched` less `base`, round by round; absent with too few rounds. */
  interval?: Interval;
  rounds: number;
  verdict: MetricVerdict;
}

/** What `validate` adds to results.json. */
export interface Difference {
  changes: Change[];
  comparisons: MetricComparison[];
  validation: Validation;
}

/** What `bisect` found. Commits have all their digits. */
export interface Bisection {
  good: string;
  bad: string;
  /** The failure or the change of a metric that it looked for. */
  sought: string;
  firstBad?: string;
  /** Those that may be the first bad commit, newest first: more than one if some had to be skipped. */
  suspects: string[];
  /** Those that were tested, in that order. */
  commits: { commit: string; subject: string; mark: 'good' | 'bad' | 'skip'; reason: string }[];
}

/** The line coverage of a run's modules. */
export interface CoverageSummary {
  /** The lcov file, relative to the results' folder. */
  lcov: string;
  /** `missed` holds the first and last line of each stretch that never ran. */
  files: { file: string; lines: number; hit: number; missed: [number, number][] }[];
  /** How many runs of tests ended before their counters could be read. */
  uncounted: number;
}

/** results.json. */
export interface Results extends Partial<Difference> {
  version: 1;
  /** False if the run was cut short, so that `tests` lacks some. */
  complete: boolean;
  started: string;
  durationMs: number;
  /** What cut it short. */
  error?: string;
  /** What `--fail-on` named. */
  failOn?: string[];
  /** What the options or the matrix asked for, on every axis that they named. */
  cells?: Cell[];
  /** From `report --base`: when the earlier run started, and what of it had no counterpart. */
  base?: { started: string; notes: string[] };
  /** With `--shard`. `digest` names the list of tests that was split. */
  shard?: { index: number; count: number; digest?: string };
  coverage?: CoverageSummary;
  tests: TestResult[];
  bisection?: Bisection;
}

/** How many tests have each status. */
export function countStatuses(tests: readonly TestResult[]): Record<TestResult['status'], number> {
  const counts = { pass: 0, fail: 0, skip: 0, error: 0 };
  for (const { status } of tests) counts[status]++;
  return counts;
}

/** One thing that makes a machine quiet for timing, as it was read back. */
export interface QuietSetting {
  name: string;
  /** Whether it was as wanted, before the test and after. */
  held: boolean;
  /** What it was, or why it did not hold. */
  detail: string;
}

/** Where a test ran, as results record it. */
export interface TargetInfo {
  name: string;
  accel?: 'kvm' | 'tcg';
  virtual: boolean;
  /** Of a runner: its processor, its kernel's command line, and what names the boot that the test shared. */
  processor?: string;
  cmdline?: string;
  boot?: string;
  quiet?: QuietSetting[];
}
