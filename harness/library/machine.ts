import type { Reply } from '../agent/connection.js';
import { decodeStatus, errnoName, signalName } from '../agent/errno.js';
import { CodeError, EnvironmentError, UsageError } from '../base/errors.js';
import { explanation } from '../results/explanation.js';
import { describeFinding } from '../results/failures.js';
import type { FindingResult, TestResult } from '../results/results.js';
import type { Action, StepContext } from '../run/engine/action.js';
import { reportsOf, symbolsOf } from '../run/engine/evidence.js';
import { judge } from '../run/engine/judge.js';
import { heading, runStep } from '../run/engine/sequence.js';
import type { FinishedTest } from '../run/engine/tester.js';
import type { Job } from '../run/plan/job.js';
import { checkModuleSteps } from '../run/plan/payload.js';
import { verbs } from '../run/steps/verbs.js';
import { type Scope, type Step, StepReader } from '../spec/suite/steps.js';
import { asNode } from '../spec/yaml/as-node.js';
import { callSite, checked } from './as-spec.js';
import { openDescriptor } from './descriptor.js';
import type { CallError, Descriptor, Finding, Machine, ModuleParams } from './kernrig.js';

type CallDetails = Partial<Pick<CallError, 'code' | 'exit' | 'signal' | 'stdout' | 'stderr'>>;

/** The longest delay of a timer. A script may take any time between its calls. */
const forever = 2 ** 31 - 1;

const failureOf = (result: TestResult): Error =>
  new (result.status === 'error' ? EnvironmentError : CodeError)(explanation(result).join('\n'));

/** Runs as a test with one step that lasts until the script is done, so set-up, teardown and verdict match a suite's. */
class ScriptedMachine implements Machine {
  readonly #scope: Scope;
  readonly #open = new Set<string>();
  /** The count of each finding when it was last returned to the script. */
  readonly #shown = new Map<string, number>();
  #failureShown = false;
  #queue: Promise<unknown> = Promise.resolve();
  #calls = 0;
  #finishing = false;

  constructor(
    private readonly job: Job,
    private readonly context: StepContext,
    private readonly release: () => void,
    private readonly ended: Promise<TestResult>,
  ) {
    this.#scope = { descriptors: [], inside: [], earlier: [], cpus: job.suite.vm.cpus };
  }

  async load(module: string, params: ModuleParams = {}): Promise<void> {
    await this.#call({ load: { module, params } });
  }

  async unload(module: string): Promise<void> {
    await this.#call({ unload: module });
  }

  async run(line: string): Promise<{ stdout: string; stderr: string }> {
    const { stdout = '', stderr = '' } = await this.#call({ run: line });
    return { stdout, stderr };
  }

  open(path: string, flags?: string[]): Promise<Descriptor> {
    return openDescriptor({ path, flags }, this.#open, async (step) => (await this.#call(step)).reply);
  }

  async log(): Promise<string[]> {
    const { agent } = this.context.session;
    await this.#enqueue(() => agent.sync());
    return agent.log.lines.map(({ text }) => text);
  }

  async findings(): Promise<Finding[]> {
    const { job } = this;
    const { session } = this.context;
    const soFar = await this.#enqueue(async () => {
      await session.agent.sync();
      const reports = reportsOf(session, session.agent.log.lines).filter(
        (it) => job.leaks || it.report.kind !== 'leak',
      );
      return (await judge(reports, job.test.findings, symbolsOf(job.kernel, session.modules.symbols))).findings;
    });
    return this.#show(soFar ?? (await this.ended).findings);
  }

  async finish(): Promise<Finding[]> {
    const result = await this.#end();
    if (this.#hasOtherFailure(result)) throw this.#showFailure(result);
    return this.#show(result.findings);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    const result = await this.#end();
    const unseen = result.findings.some((it) => it.count > (this.#shown.get(describeFinding(it)) ?? 0));
    if (unseen || this.#hasOtherFailure(result)) throw this.#showFailure(result);
  }

  #end(): Promise<TestResult> {
    this.#finishing = true;
    void this.#queue.then(this.release);
    return this.ended;
  }

  /** Whether the test has a failure other than a finding, which the script has not yet seen. */
  #hasOtherFailure({ failures = [] }: TestResult): boolean {
    return !this.#failureShown && failures.some(({ kind }) => kind !== 'finding');
  }

  #show(findings: FindingResult[]): Finding[] {
    for (const finding of findings) this.#shown.set(describeFinding(finding), finding.count);
    return findings;
  }

  #showFailure(result: TestResult): Error {
    this.#failureShown = true;
    this.#show(result.findings);
    return failureOf(result);
  }

  /** Runs `work` after the earlier calls, within the timeout of a call. Returns undefined if the machine stops first. */
  #enqueue<T>(work: () => Promise<T>): Promise<T | undefined> {
    const { session, signal } = this.context;
    const limited = async (): Promise<T | undefined> => {
      if (signal.aborted) return undefined;
      using _deadline = session.deadline(this.job.test.timeout ?? this.job.defaultTimeout);
      const done = await Promise.race([work(), this.ended.then(() => undefined)]);
      return signal.aborted ? undefined : done;
    };
    const turn = this.#finishing ? this.ended.then(() => undefined) : this.#queue.then(limited);
    this.#queue = turn.catch(() => {});
    return turn;
  }

  /** Parses and checks a step as if it were in a suite, and runs it. */
  async #call(written: object): Promise<CallDetails & { reply: Reply }> {
    if (this.#finishing) throw new UsageError('this machine has finished');
    const at = callSite();
    const [step] = checked((problems) =>
      new StepReader(verbs, process.cwd(), problems).list(asNode([written], at), at, this.#scope),
    ) as [Step<Action>];
    checkModuleSteps([step], this.job.payload.modules);

    let [reply, details, truncated]: [Reply | undefined, CallDetails, boolean] = [undefined, {}, false];
    const answered: StepContext['answered'] = (it, output) => {
      reply = it;
      if (it.errno) details = { code: errnoName(it.errno) };
      if (!output) return;
      const { exit, signal } = decodeStatus(Number(it.ret));
      const [stdout, stderr] = [output.stdout.bytes.toString(), output.stderr.bytes.toString()];
      details = { exit, signal: signal === undefined ? undefined : signalName(signal), stdout, stderr };
      truncated = Object.values(output).some(({ bytes, size }) => size > bytes.length);
    };
    const outcome = await this.#enqueue(async () => {
      this.context.session.enter(++this.#calls);
      return { failure: await runStep(step, { ...this.context, answered }) };
    });
    if (!outcome) throw this.#showFailure(await this.ended);
    const why =
      outcome.failure?.message ?? (truncated ? 'it printed more than is kept; send its output to a file' : undefined);
    if (why !== undefined || !reply) throw Object.assign(new CodeError(`${heading(step)}\n${why}`), details);
    return { ...details, reply };
  }
}

/** Starts a machine of a job. `runAs` runs the job's test with the given step as its only one. */
export function startMachine(job: Job, runAs: (step: Step<Action>) => Promise<FinishedTest>): Promise<Machine> {
  return new Promise((resolve, reject) => {
    const perform = (context: StepContext): Promise<undefined> =>
      new Promise((done) => resolve(new ScriptedMachine(job, context, () => done(undefined), ended)));
    const action = { summary: 'the calls of a script', children: [], interactive: true, perform };
    const ended = runAs({ at: callSite(), timeout: forever, action }).then(({ result }) => result);
    // This reports a failed set-up. It does nothing once the promise has resolved to the machine.
    ended.then((result) => reject(failureOf(result)), reject);
  });
}
