import { stripVTControlCharacters } from 'node:util';
import { counted } from '../../../base/counted.js';
import type { CaseResult } from '../../../results/results.js';
import { readLine, type Statement } from './lines.js';

/** A result, with those nested in it. */
export interface CaseTree {
  name: string;
  status: CaseResult['status'];
  message?: string;
  children: CaseTree[];
}

/** What some text reports. */
export interface KtapReport {
  cases: CaseTree[];
  /** Why its top level cannot be trusted to be whole. Such a fault further in fails the case around it. */
  problems: string[];
  /** The reason of a plan that skips everything. */
  skip?: string;
}

/** The results under one plan. A log may hold several such runs in a row, one for each module or program. */
interface Run {
  /** Whether it began with a version line. */
  headed: boolean;
  plan?: number;
  cases: CaseTree[];
}

/** The lines of one depth, up to their parent's result. */
interface Level extends KtapReport {
  prefix: string;
  /** From its "# Subtest:" line. */
  name?: string;
  run?: Run;
  /** Whether it had the plan 1..0. */
  empty?: boolean;
}

const deepest = 32;
const longestLine = 300;
const linesAtEachEnd = 6;

/** What is wrong with a run's plan. KUnit prints none for a test's parameters, nor, in Linux 6.1, above a module's suites. */
function planProblem({ headed, plan, cases }: Run, { prefix, name }: Level): string | undefined {
  const count = counted(cases.length, 'result');
  if (plan !== undefined) return plan === cases.length ? undefined : `the plan is 1..${plan}, and ${count} came`;
  const parameters = name !== undefined && cases.length > 0;
  const bareSuites =
    prefix === '' &&
    !headed &&
    cases.some(({ children }) => children.length > 0) &&
    cases.every(({ children, status }) => children.length > 0 || status !== 'pass');
  return parameters || bareSuites ? undefined : `there is no plan (1..N) to say that ${count} is all`;
}

function endRun(level: Level): void {
  const problem = level.run && planProblem(level.run, level);
  if (problem) level.problems.push(problem);
  level.run = undefined;
}

/** A parent cannot do better than what is in it, whatever its own line says. */
function settle(name: string, said: CaseTree['status'], remarks: string[], inner?: Level): CaseTree {
  const children = inner?.cases ?? [];
  const problems = said === 'skip' ? [] : (inner?.problems ?? []).slice(0, 5);
  const some = (status: CaseTree['status']): boolean => children.some((child) => child.status === status);
  const skip = inner?.skip ?? (inner?.empty && children.length === 0 ? 'no case ran' : undefined);
  const nothingRan = !some('pass') && (some('skip') || skip !== undefined);
  const status = said === 'fail' || problems.length > 0 || some('fail') ? 'fail' : nothingRan ? 'skip' : said;
  const message = [
    ...problems,
    ...remarks,
    ...(status === 'skip' && skip && (inner?.skip || remarks.length === 0) ? [skip] : []),
  ].join('\n');
  return { name, status, message: (status !== 'pass' && message) || undefined, children };
}

class Parser {
  readonly #root: Level = { prefix: '', cases: [], problems: [] };
  readonly #nested: Level[] = [];
  /** The other lines since the last result. */
  #said: string[] = [];
  /** A "# Subtest:" that came before its level. */
  #announced?: string;

  get #level(): Level {
    return this.#nested.at(-1) ?? this.#root;
  }

  add(line: string): void {
    const { prefix, statement } = readLine(line);
    if (statement.type === 'other' || !this.#counts(prefix, statement)) this.#keep(line);
    else if (statement.type === 'bail') this.#level.problems.push(statement.text.slice(0, longestLine));
    else if (statement.type === 'result') this.#result(prefix, statement);
    else if (statement.type === 'subtest') {
      const level = this.#level;
      if (level !== this.#root && level.prefix === prefix && level.cases.length === 0) level.name ??= statement.name;
      else this.#announced = statement.name;
    } else {
      this.#abandon(prefix.length);
      const level = this.#enter(prefix);
      // What came before a run, such as the rest of the boot, says nothing of its cases.
      if (statement.type === 'version' && level === this.#root) this.#said = [];
      if (statement.type === 'version' || level.run?.plan !== undefined) endRun(level);
      level.run ??= { headed: statement.type === 'version', cases: [] };
      if (statement.type !== 'plan') return;
      level.run.plan = statement.count;
      if (statement.count > 0) return;
      level.skip ??= statement.skip;
      level.empty = true;
    }
  }

  end(skipped: boolean): KtapReport {
    this.#abandon(0);
    // ksft_exit_skip() prints one result in the place of all that are left.
    const { run } = this.#root;
    if (skipped && run?.plan && run.cases.at(-1)?.status === 'skip') run.plan = Math.min(run.plan, run.cases.length);
    endRun(this.#root);
    const { cases, problems, skip } = this.#root;
    return { cases, problems, skip };
  }

  /** After a "#", only what starts a run, or goes on with one, is more than a remark. */
  #counts(prefix: string, statement: Statement): boolean {
    if (!prefix.includes('#') || this.#nested.some((level) => level.prefix === prefix)) return true;
    return statement.type === 'result' ? statement.number === 1 : statement.type !== 'bail';
  }

  #keep(line: string): void {
    const text = line.replace(/^[\s#]+/, '').trimEnd();
    if (text === '') return;
    if (this.#said.length > 2 * linesAtEachEnd) this.#said.splice(linesAtEachEnd, 2, '…');
    this.#said.push(text.length > longestLine ? `${text.slice(0, longestLine)}…` : text);
  }

  #enter(prefix: string): Level {
    if (prefix.length <= this.#level.prefix.length || this.#nested.length >= deepest) return this.#level;
    this.#nested.push({ prefix, name: this.#announced, cases: [], problems: [] });
    this.#announced = undefined;
    return this.#level;
  }

  #leave(): Level {
    const level = this.#nested.pop() as Level;
    endRun(level);
    return level;
  }

  #record(tree: CaseTree): void {
    this.#level.run ??= { headed: false, cases: [] };
    this.#level.run.cases.push(tree);
    this.#level.cases.push(tree);
    this.#said = [];
  }

  /** Ends the levels deeper than `depth`, whose parents' results never came. */
  #abandon(depth: number): void {
    while (this.#level.prefix.length > depth) {
      const inner = this.#leave();
      const name = inner.name ?? `case ${(this.#level.run?.cases.length ?? 0) + 1}`;
      this.#record(settle(name, 'fail', ['its own result never came', ...this.#said], inner));
    }
  }

  #result(prefix: string, { number, name, status, remark }: Extract<Statement, { type: 'result' }>): void {
    const child = this.#nested.find((level) => level.prefix.length > prefix.length);
    if (child) this.#abandon(child.prefix.length);
    const inner = child && this.#leave();
    const level = this.#enter(prefix);
    const done = level.run?.cases.length ?? 0;
    // Numbers start again where a run without a header follows a whole one.
    if (number === 1 && done >= (level.run?.plan ?? 1)) endRun(level);
    const place = (level.run?.cases.length ?? 0) + 1;
    if (number !== undefined && number !== place) level.problems.push(`result ${place} has the number ${number}`);
    const remarks = [...(remark ? [remark.slice(0, longestLine)] : []), ...(status === 'fail' ? this.#said : [])];
    this.#record(settle(name.slice(0, longestLine) || inner?.name || `case ${place}`, status, remarks, inner));
    this.#announced = undefined;
  }
}

/** Reads KTAP, or TAP 13 or 14, among other lines. `skipped` is whether their program said so with its status. */
export function parseKtap(lines: Iterable<string>, { skipped = false } = {}): KtapReport {
  const parser = new Parser();
  /** How far the YAML block that is open is indented. Results that it quotes are no results. */
  let block: string | undefined;
  for (const raw of lines) {
    const line = stripVTControlCharacters(raw);
    if (block === undefined || !line.startsWith(block)) block = /^((?:# )?\s+)---\s*$/.exec(line)?.[1];
    else if (line.slice(block.length).trim() === '...') block = undefined;
    else continue;
    if (block === undefined) parser.add(line);
  }
  return parser.end(skipped);
}
