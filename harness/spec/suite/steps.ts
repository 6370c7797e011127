import * as z from 'zod';
import { Budget } from '../yaml/budget.js';
import { child, type Node } from '../yaml/document.js';
import { type Position, type Problems, suggest } from '../yaml/problems.js';
import { readLater, validate } from '../yaml/schema.js';
import { duration, line } from '../yaml/values.js';
import { type Matcher, matcherSchemas } from './matcher.js';

/** One step of a test. What its action is, and does, is for the verbs to say. */
export interface Step<Action> {
  at: Position;
  name?: string;
  timeout?: number;
  action: Action;
}

/** Where in a test a step stands. */
export interface Scope {
  /** The descriptors named so far, by slot. Shared by the whole test. */
  descriptors: string[];
  /** The verbs of the steps that it is inside. */
  inside: string[];
  /** The verbs of the test's top-level steps before it. */
  earlier: string[];
  cpus: number;
  /** How often the steps around it run it; by default once. */
  times?: number;
}

/** What a verb gets, to read one step. */
export interface StepSource<Action> {
  node: Node;
  scope: Scope;
  problems: Problems;
  budget: Budget;
  matchers: Record<'text' | 'integer', z.ZodType<Matcher>>;
  /** The verb's own value, checked against a schema; the values of `opaque` keys are left to the verb. */
  value<T>(schema: z.ZodType<T>, opaque?: string[]): T | undefined;
  /** The step's `expect`, which may hold these keys. `shape` is called once a suite. */
  expect<Shape extends z.ZodRawShape>(shape: () => Shape): Partial<z.output<z.ZodObject<Shape>>> | undefined;
  /** Says how often this step runs its command or the steps inside it. Call it before `steps`. */
  repeats(times: number): void;
  /** Steps inside this one. */
  steps(node: Node | undefined): Step<Action>[] | undefined;
}

/** Reads a step into its action, or reports what is wrong and returns nothing. */
export type Verb<Action> = (source: StepSource<Action>) => Action | undefined;

const mostRuns = 1_000_000;

export const besideVerb = { name: line.optional(), timeout: duration.optional(), expect: readLater };
const common = z.object(besideVerb);

/** Reads the steps of one suite. */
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

  /** Reads a list of steps; `near` is where to point if there is none. */
  list(node: Node | undefined, near: Position, scope: Scope): Step<Action>[] | undefined {
    if (node?.kind !== 'list' || node.items.length === 0) {
      return this.problems.add(
        node?.at ?? near,
        '"steps" must be a list of at least one step, each starting with "- "',
      );
    }
    const steps = node.items.map((item) => this.#step(item, scope));
    return steps.every((step) => step !== undefined) ? steps : undefined;
  }

  #step(node: Node, scope: Scope): Step<Action> | undefined {
    const { problems } = this;
    const known = Object.keys(this.verbs);
    if (node.kind !== 'map') return problems.add(node.at, 'a step must be a map with one verb, such as "run: COMMAND"');
    const keys = [...node.entries].filter(([key]) => !Object.hasOwn(besideVerb, key));
    const [first, ...more] = keys.filter(([key]) => known.includes(key));
    const unknown = keys.filter(([key]) => !known.includes(key));
    for (const [key, { keyAt }] of unknown) {
      const misplaced = /^(exit|signal|stdout|stderr|errno|ret|data|revents|failing)$/.test(key);
      const hint = misplaced
        ? '; it goes under "expect"'
        : suggest(key, [...(first ? [] : known), ...Object.keys(besideVerb)]);
      problems.add(keyAt, `unknown key "${key}"${hint}`);
    }
    for (const [key, { keyAt }] of more)
      problems.add(keyAt, `a step has one verb, and this has "${first?.[0]}" already; start "${key}" with "- "`);
    if (!first && unknown.length === 0) problems.add(node.at, `this step has no verb; use one of ${known.join(', ')}`);
    const beside = validate(common, node, 'a step', problems, ['expect', ...keys.map(([key]) => key)]);
    if (!first) return undefined;

    const [verb, { value }] = first;
    const expectation = child(node, 'expect');
    let expectationRead = false;
    let { times = 1 } = scope;
    const action = this.verbs[verb]?.({
      node: value,
      scope,
      problems,
      budget: this.budget,
      matchers: this.#matchers,
      value: (schema, opaque) => validate(schema, value, `"${verb}"`, problems, opaque),
      expect: <Shape extends z.ZodRawShape>(shape: () => Shape) => {
        expectationRead = true;
        if (!this.#expectations.has(verb)) this.#expectations.set(verb, z.strictObject(shape()).partial());
        const schema = this.#expectations.get(verb) as z.ZodType<Partial<z.output<z.ZodObject<Shape>>>>;
        return expectation ? validate(schema, expectation, '"expect"', problems) : {};
      },
      repeats(own) {
        const runs = times * own;
        if (runs > mostRuns && times <= mostRuns)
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
