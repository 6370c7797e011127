import type { Reply, Request } from '../../agent/connection.js';
import type { AcceptedReplies } from '../../agent/repeat.js';
import type { SelftestChoice, SelftestProgram } from '../../build/guest/selftests.js';
import type { Instrumentation } from '../../build/modules/instrument/thunks.js';
import type { Failure } from '../../results/results.js';
import type { Matcher } from '../../spec/suite/matcher.js';
import type { ModuleParams } from '../../spec/suite/payload.js';
import type { Variables } from '../../spec/suite/rows.js';
import type { Step } from '../../spec/suite/steps.js';
import type { Measurements } from '../steps/measure/measurements.js';
import type { Activity, Session } from './session.js';

/** Why a step did not answer as expected. */
export interface StepFailure extends Pick<Failure, 'errno' | 'module'> {
  /** The default is `answer`. */
  kind?: Failure['kind'];
  /** The reason on one line, followed by any further lines. */
  message: string;
  /** The innermost step at fault. `runStep` fills it in. */
  step?: Step<Action>;
  /** The place within the outer steps, outermost first: "round 3", "thread a". */
  within?: string[];
}

/** A system call that the agent can repeat without the host. */
export interface RepeatableCall {
  request(): Request;
  /** Given a reply that passed, the replies that are sure to pass too. */
  acceptedAfter(passed: Reply): AcceptedReplies;
}

/** The state that a `repeat` step shares with the calls inside it. */
export interface Repetition {
  /** The last reply to each call. */
  answers: Map<RepeatableCall, Reply>;
  /** The replies to the next calls, which the agent has made already. */
  made: Reply[];
}

interface PreparedSelftests {
  programs: SelftestProgram[];
  /** The modules to load before the programs run. */
  preloaded: string[];
  /** The options that the folder wishes for and the kernel lacks. */
  lacking: string[];
}

/** Everything that a step needs in order to run. */
export interface StepContext {
  session: Session;
  /** Aborts once the steps are given up. A step must then start nothing more. */
  signal: AbortSignal;
  worker: number;
  /** The name of the thread, inside `parallel` or `interleave`. */
  thread?: string;
  /** The step's entry in the session's activities. */
  activity?: Activity;
  vars: Variables;
  /** Whether to send the next system calls without waiting, so that they follow each other closely. */
  sendAhead?: boolean;
  repetition?: Repetition;
  /** The order that an `interleave` takes in this trial. */
  variant?: string;
  /** Receives the test's samples. */
  measurements?: Measurements;
  /** What was prepared for each of `uses.selftests`. */
  selftests?: Map<SelftestChoice, PreparedSelftests>;
  /** Is called with the reply to a system call or a command, whether or not the reply was expected. */
  answered?(reply: Reply, output?: Record<'stdout' | 'stderr', { bytes: Buffer; size: number }>): void;
}

export interface ExploreOptions {
  seed: number;
  /** Runs only this order of an `interleave`. */
  order?: string;
}

/** The variants of a step that needs the whole test to run several times, each time on a fresh kernel. */
export interface Exploration {
  variants: string[];
  note?: string;
  /** Decides the step's result from the variants in which this step or a later one gave a wrong answer. */
  conclude(failed: Failure[], vars: Variables): Promise<{ failure: Failure; replay: string[] } | undefined>;
}

/** An `interleave` whose two threads switch at the modules' memory accesses. */
export interface Race {
  /** The background, if there is one, comes second. */
  names: string[];
  hasBackground: boolean;
  /** The most schedules to try. */
  budget: number;
  failing?: Matcher;
}

/** What a step does. */
export interface Action {
  /** Describes the step in messages: "write 49 bytes to dev". */
  summary: string;
  /** The step sends its one request before it first waits, so the next step need not wait for the reply. */
  immediate?: boolean;
  /** The step waits on the host, and gives its worker nothing to do. */
  hostOnly?: boolean;
  /** The step takes samples, so `--clock` applies to its test. */
  measures?: boolean;
  /** The step's system calls in order, if the step consists only of calls that the agent can repeat. */
  calls?(): RepeatableCall[] | undefined;
  /** A script or a person drives the step, so it cannot be run a second time. */
  interactive?: boolean;
  children?: Step<Action>[];
  /** What the step depends on. These are checked or built before any test starts. */
  uses?: {
    matchers?: (Matcher | undefined)[];
    module?: { name: string; params: ModuleParams };
    selftests?: SelftestChoice[];
    user?: string;
    instrumentation?: Instrumentation;
  };
  perform(context: StepContext): Promise<StepFailure | undefined>;
  explore?(options: ExploreOptions): Exploration;
  race?: Race;
}

/** Turns a reason into a StepFailure. No reason means no failure. */
export function failure(message: string | undefined, facts?: Omit<StepFailure, 'message'>): StepFailure | undefined {
  return message === undefined ? undefined : { message, ...facts };
}

/** Appends lines to a failure's message. */
export function followedBy(failed: StepFailure, lines: string[]): StepFailure {
  return { ...failed, message: [failed.message, ...lines].join('\n') };
}

/** Every step of a list, inner ones included. */
export function allSteps(steps: readonly Step<Action>[]): Step<Action>[] {
  return steps.flatMap((step) => [step, ...allSteps(step.action.children ?? [])]);
}

/** Whether any of the steps takes samples, at any depth. */
export const measures = (steps: readonly Step<Action>[]): boolean =>
  allSteps(steps).some(({ action }) => action.measures);

/** The files of the `verify` modules that the steps name, without repeats. */
export function oraclesOf(steps: readonly Step<Action>[]): string[] {
  const matchers = allSteps(steps).flatMap(({ action }) => action.uses?.matchers ?? []);
  return [...new Set(matchers.flatMap((matcher) => matcher?.verify?.module ?? []))];
}

/** The files that the steps' `file` matchers name, without repeats. */
export function expectedFilesOf(steps: readonly Step<Action>[]): string[] {
  const matchers = allSteps(steps).flatMap(({ action }) => action.uses?.matchers ?? []);
  return [...new Set(matchers.flatMap((it) => [it, ...(it?.not ?? [])]).flatMap((matcher) => matcher?.file ?? []))];
}
