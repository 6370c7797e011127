import * as z from 'zod';
import { Budget } from '../yaml/budget.js';
import { child, type Node } from '../yaml/document.js';
import { type Position, type Problems, suggest } from '../yaml/problems.js';
import { readLater, validateNode } from '../yaml/schema.js';
import { choice, duration, integer, line } from '../yaml/values.js';
import { type CommandSettings, envSchema, userSchema } from './command-settings.js';
import { type Matcher, matcherSchemas } from './matcher.js';

/** One step of a test. The verbs in run/steps define the actions. */
export interface Step<Action> {
  at: Position;
  name?: string;
  timeout?: number;
  action: Action;
}

export interface Scope {
  /** The names of the file descriptors so far, by slot. The whole test shares this array. */
  descriptors: string[];
  /** The verbs of the enclosing steps. */
  inside: string[];
  /** The verbs of the earlier top-level steps. */
  earlier: string[];
  cpus: number;
  /** How many times the enclosing steps run this step. The default is 1. */
  times?: number;
}

/** The input and the helpers with which a verb parses one step. */
export interface StepSource<Action> {
  node: Node;
  scope: Scope;
  problems: Problems;
  budget: Budget;
  matchers: Record<'text' | 'integer', z.ZodType<Matcher>>;
  /** The `user` and `env` of a `run` step. */
  settings?: CommandSettings;
  /** The keys beside an `interleave`. */
  switches?: { at?: 'steps' | 'accesses'; schedules?: number };
  /** Validates the verb's own value. The verb must read the values of the `opaque` keys itself. */
  value<T>(schema: z.ZodType<T>, opaque?: string[]): T | undefined;
  /** Validates the step's `expect`, which may hold the keys of `shape`. `shape` is called once per suite. */
  expect<Shape extends z.ZodRawShape>(shape: () => Shape): Partial<z.output<z.ZodObject<Shape>>> | undefined;
  /** Declares how many times this step runs its command or its nested steps. Call it before `steps`. */
  repeats(times: number): void;
  steps(node: Node | undefined): Step<Action>[] | undefined;
}

/** Parses a step into its action, or reports the mistakes and returns undefined. */
export type Verb<Action> = (source: StepSource<Action>) => Action | undefined;

const maxRuns = 1_000_000;

/** The keys that only one verb takes beside it. */
const keysByVerb = {
  run: { user: userSchema.optional(), env: envSchema.optional() },
  interleave: { at: choice(['steps', 'accesses']).optional(), schedules: integer(1, 100_000).optional() },
};
export const commonStepKeys = {
  name: line.optional(),
  timeout: duration.optional(),
  expect: readLater,
  ...keysByVerb.run,
  ...keysByVerb.interleave,
};
const common = z.object(commonStepKeys);

export class StepReader<Action> {
  readonly #matchers: StepSource<Action>['matchers'];
  readonly #expectations = new Map<string, z.ZodType>();

  constructor(
    private readonly verbs: Record<string, Verb<Action>>,
    folder: string,
    private readonly problems: Problems,
    private readonly budget = new Budget(),
  ) {
    this.#matchers = matcherSchemas(folder);
  }

  /** Reads the list of steps under `key`. If the list is missing, the error points at `near`. */
  list(node: Node | undefined, near: Position, scope: Scope, key = 'steps'): Step<Action>[] | undefined {
    if (node?.kind !== 'list' || node.items.length === 0) {
      return this.problems.add(
        node?.at ?? near,
        `"${key}" must be a list of at least one step, each starting with "- "`,
      );
    }
    const steps = node.items.map((item) => this.#step(item, scope));
    return steps.every((step) => step !== undefined) ? steps : undefined;
  }

  #step(node: Node, scope: Scope): Step<Action> | undefined {
    const { problems } = this;
    const known = Object.keys(this.verbs);
    if (node.kind !== 'map') return problems.add(node.at, 'a step must be a map with one verb, such as "run: COMMAND"');
    const keys = [...node.entries].filter(([key]) => !Object.hasOwn(commonStepKeys, key));
    const [first, ...more] = keys.filter(([key]) => known.includes(key));
    const unknown = keys.filter(([key]) => !known.includes(key));
    for (const [key, { keyAt }] of unknown) {
      const misplaced = /^(exit|signal|stdout|stderr|errno|ret|data|revents|failing)$/.test(key);
      const hint = misplaced
        ? '; it goes under "expect"'
        : suggest(key, [...(first ? [] : known), ...Object.keys(commonStepKeys)]);
      problems.add(keyAt, `unknown key "${key}"${hint}`);
    }
    for (const [key, { keyAt }] of more)
      problems.add(keyAt, `a step has one verb, and this has "${first?.[0]}" already; start "${key}" with "- "`);
    if (!first && unknown.length === 0) problems.add(node.at, `this step has no verb; use one of ${known.join(', ')}`);
    const beside = validateNode(common, node, 'a step', problems, ['expect', ...keys.map(([key]) => key)]);
    if (!first) return undefined;

    const [verb, { value }] = first;
    for (const [key, { keyAt }] of node.entries)
      for (const [owner, own] of Object.entries(keysByVerb))
        if (verb !== owner && Object.hasOwn(own, key))
          problems.add(keyAt, `"${verb}" takes no "${key}"; only ${owner === 'run' ? 'a' : 'an'} "${owner}" step does`);
    const expectation = child(node, 'expect');
    let expectationRead = false;
    let { times = 1 } = scope;
    const action = this.verbs[verb]?.({
      node: value,
      scope,
      problems,
      budget: this.budget,
      matchers: this.#matchers,
      switches: { at: beside?.at, schedules: beside?.schedules },
      settings: { user: beside?.user, env: beside?.env },
      value: (schema, opaque) => validateNode(schema, value, `"${verb}"`, problems, opaque),
      expect: <Shape extends z.ZodRawShape>(shape: () => Shape) => {
        expectationRead = true;
        if (!this.#expectations.has(verb)) this.#expectations.set(verb, z.strictObject(shape()).partial());
        const schema = this.#expectations.get(verb) as z.ZodType<Partial<z.output<z.ZodObject<Shape>>>>;
        return expectation ? validateNode(schema, expectation, '"expect"', problems) : {};
      },
      repeats(own) {
        const runs = times * own;
        if (runs > maxRuns && times <= maxRuns)
          problems.add(
            value.at,
            `with every "repeat", round and row, this makes ${runs.toLocaleString('en')} runs; the limit is 1,000,000`,
          );
        times = runs;
      },
      steps: (inner) => this.list(inner, value.at, { ...scope, times, inside: [...scope.inside, verb] }),
    });
    if (expectation && !expectationRead)
      problems.add(node.entries.get('expect')?.keyAt ?? node.at, `"${verb}" takes no "expect"`);
    if (scope.inside.length === 0) scope.earlier.push(verb);
    return action && beside && { at: node.at, name: beside.name, timeout: beside.timeout, action };
  }
}
