import { runBatch } from '../../../agent/batch.js';
import { type Reply, type Request, requestFrame } from '../../../agent/connection.js';
import { parseReports } from '../../../findings/parse.js';
import { refusedAllocation } from '../../../findings/patterns.js';
import type { Report } from '../../../findings/report.js';
import { hostSlowdown } from '../../../host/load.js';
import type { Action, StepContext } from '../../../run/engine/action.js';
import { verbs } from '../../../run/steps/verbs.js';
import type { ModuleParams } from '../../../spec/suite/payload.js';
import { StepReader } from '../../../spec/suite/steps.js';
import { asNode } from '../../../spec/yaml/as-node.js';
import { Problems } from '../../../spec/yaml/problems.js';
import { namesUsedBy } from '../probes/calls.js';
import type { ProbedModule } from '../probes/probe.js';
import { type Call, readable } from './program.js';

/** The limit for a batch. One that takes longer is examined as a hang. */
const batchSeconds = 20;

export const frameOf = (request: Request): Buffer => requestFrame(0, 0, request);

/** Generated calls ask for any amount of memory, and the kernel is right to refuse. */
export const followsFromSize = ({ kind, title }: Pick<Report, 'kind' | 'title'>): boolean =>
  kind === 'oom' || refusedAllocation.test(title);

/** Makes generated calls in batches, on a machine that has a module loaded. The verbs of a suite encode them. */
export class GuestCalls {
  /** A changed program shares most calls with its parent, and the calls that close things are made anew. */
  readonly #frames = new WeakMap<Call, Buffer>();
  readonly #closings = new Map<string, Buffer>();
  readonly #problems = new Problems();
  readonly #reader = new StepReader<Action>(verbs, '.', this.#problems);
  readonly #scope = { descriptors: [] as string[], inside: ['batch'], earlier: [], cpus: 2 };
  #linesRead = 0;

  constructor(
    readonly context: StepContext,
    private readonly module: Pick<ProbedModule, 'name' | 'loads'>,
  ) {}

  frame(call: Call): Buffer {
    const closing = call.verb === 'close' ? call.fd : undefined;
    const known = this.#frames.get(call) ?? (closing && this.#closings.get(closing));
    if (known) return known;
    const at = { file: 'a generated program', line: 1, column: 1 };
    const { verb, value } = readable(call);
    // Calls may be encoded in any order.
    const { descriptors } = this.#scope;
    descriptors.push(...namesUsedBy(call).filter((name) => !descriptors.includes(name)));
    // The batch has one timer for all its calls.
    const step = { [verb]: verb === 'poll' ? value : { ...value, wait: undefined } };
    const [read] = this.#reader.list(asNode([step], at), at, this.#scope) ?? [];
    this.#problems.check();
    const frame = frameOf(read?.action.calls?.()?.[0]?.request() as Request);
    this.#frames.set(call, frame);
    if (closing) this.#closings.set(closing, frame);
    return frame;
  }

  /** Runs work that halts the trial if it takes too long. */
  async timed<T>(work: Promise<T>): Promise<T> {
    using _deadline = this.context.session.deadline(batchSeconds * 1000 * hostSlowdown());
    return await work;
  }

  run(frames: Buffer[], { worker = this.context.worker, withData = false } = {}): Promise<Reply[]> {
    return this.timed(runBatch(this.context.session.agent, worker, frames, withData));
  }

  /** The reports that the kernel has logged since the last call. */
  newReports(): Report[] {
    const { lines } = this.context.session.agent.log;
    const fresh = lines.slice(this.#linesRead);
    this.#linesRead = lines.length;
    return parseReports(fresh).filter((report) => !followsFromSize(report));
  }

  async unload(): Promise<boolean> {
    return (await this.timed(this.context.session.modules.unload(this.module.name))).errno === 0;
  }

  async load(): Promise<boolean> {
    const { value } = this.module.loads.at(-1) ?? {};
    const params = typeof value === 'object' ? (value.params as ModuleParams) : {};
    return (await this.timed(this.context.session.modules.load(this.module.name, params))).errno === 0;
  }
}
