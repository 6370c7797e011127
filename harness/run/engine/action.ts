import type { Reply, Request } from '../../agent/connection.js';
import type { Accepted } from '../../agent/repeat.js';
import type { SelftestChoice, SelftestProgram } from '../../build/guest/selftests.js';
import type { Failure } from '../../results/results.js';
import type { Matcher } from '../../spec/suite/matcher.js';
import type { ModuleParams } from '../../spec/suite/payload.js';
import type { Row } from '../../spec/suite/rows.js';
import type { Step } from '../../spec/suite/steps.js';
import type { Measurements } from '../steps/measure/measurements.js';
import type { Activity, Session } from './session.js';

/** Why a step did not answer as expected. */
export interface StepFailure extends Pick<Failure, 'errno' | 'module'> {
  /** Default: `answer`. */
  kind?: Failure['kind'];
  /** The reason on one line, and then any further lines. */
  message: string;
  /** The innermost step at fault; whoever runs the step fills it in. */
  step?: Step<Action>;
  /** Where in the outer steps that was, outermost first: "round 3", "thread a". */
  within?: string[];
}

/** A system call that the agent can make again by itself. */
export interface RepeatableCall {
  request(): Request;
  /** The answers that are sure to pass, given one that did. */
  acceptedAfter(passed: Reply): Accepted;
}

/** What a `repeat` shares with the calls inside it. */
export interface Repetition {
  /** The last answer of each call. */
  answers: Map<RepeatableCall, Reply>;
  /** The answers to the next calls, which the agent has made already. */
  made: Reply[];
}

/** What a step runs with. */
export interface StepContext {
  session: Session;
  /** Aborted once the steps have been given up; nothing more may then be started. */
  signal: AbortSignal;
  lane: number;
  /** The name of the thread, inside `parallel` or `interleave`. */
  thread?: string;
  /** The step's entry in the session's activities. */
  activity?: Activity;
  vars: Row;
  /** Whether to send the next system calls without waiting, so that they follow each other closely. */
  sendAhead?: boolean;
  repetition?: Repetition;
  /** The variant of an exploring step that this run of the test is to take. */
  variant?: string;
  /** Where the test's samples go. */
  measurements?: Measurements;
  /** The programs that were built for each of `uses.selftests`. */
  selftests?: Map<SelftestChoice, SelftestProgram[]>;
  /** Hears the reply to a system call or a command, whatever was expected of it. */
  answered?(reply: Reply, output?: Record<'stdout' | 'stderr', { bytes: Buffer; size: number }>): void;
}

export interface ExploreOptions {
  seed: number;
  /** Replay this variant alone. */
  order?: string;
}

/** A step that needs the whole test run several times, each on a fresh kernel. */
export interface Exploration {
  variants: string[];
  note?: string;
  /** The verdict, from the variants in which this step or a later one did not answer as expected. */
  conclude(failed: Failure[], vars: Row): Promise<{ failure: Failure; replay: string[] } | undefined>;
}

/** What a step does. */
export interface Action {
  /** For messages: "write 49 bytes to dev". */
  summary: string;
  /** It sends one request before it first waits, so the next step need not wait for its answer. */
  immediate?: boolean;
  /** It waits on the host, and gives its lane nothing to do. */
  hostOnly?: boolean;
  /** It takes samples, so `--clock` applies to its test. */
  measures?: boolean;
  /** All that it does, in order, if that is nothing but calls that the agent can repeat. */
  calls?(): RepeatableCall[] | undefined;
  /** A script or a person decides what it does, so it cannot be run a second time. */
  interactive?: boolean;
  /** The steps inside it. */
  children?: Step<Action>[];
  /** What it counts on, to be checked before any test starts. */
  uses?: {
    matchers?: (Matcher | undefined)[];
    module?: { name: string; params: ModuleParams };
    selftests?: SelftestChoice[];
  };
  perform(context: StepContext): Promise<StepFailure | undefined>;
  explore?(options: ExploreOptions): Exploration;
}

/** Makes a StepFailure of a reason, if there is one. */
export function failure(message: string | undefined, facts?: Omit<StepFailure, 'message'>): StepFailure | undefined {
  return message === undefined ? undefined : { message, ...facts };
}

/** A failure with more lines below its reason. */
export function followedBy(failed: StepFailure, lines: string[]): StepFailure {
  return { ...failed, message: [failed.message, ...lines].join('\n') };
}

/** Every step of a list, inner ones included. */
export function allSteps(steps: readonly Step<Action>[]): Step<Action>[] {
  return steps.flatMap((step) => [step, ...allSteps(step.action.children ?? [])]);
}

/** Whether any of some steps, at any depth, takes samples. */
export const measures = (steps: readonly Step<Action>[]): boolean =>
  allSteps(steps).some(({ action }) => action.measures);

/** The files of the `verify` modules that some steps name, each once. */
export function oraclesOf(steps: readonly Step<Action>[]): string[] {
  const matchers = allSteps(steps).flatMap(({ action }) => action.uses?.matchers ?? []);
  return [...new Set(matchers.flatMap((matcher) => matcher?.verify?.module ?? []))];
}
