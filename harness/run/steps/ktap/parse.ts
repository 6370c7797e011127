import { stripVTControlCharacters } from 'node:util';
import { counted } from '../../../base/counted.js';
import type { CaseResult } from '../../../results/results.js';
import { readLine, type Statement } from './lines.js';

/** A result and its nested results. */
export interface CaseTree {
  name: string;
  status: CaseResult['status'];
  message?: string;
  children: CaseTree[];
}

export interface KtapReport {
  cases: CaseTree[];
  /** The reasons that the top level may be incomplete. A problem at a deeper level fails the enclosing case. */
  problems: string[];
  /** The reason from a "1..0 # SKIP" plan. */
  skip?: string;
}

/** The results under one plan. A log may have several runs in a row, one for each module or program. */
interface Run {
  hasVersion: boolean;
  plan?: number;
  cases: CaseTree[];
}

/** One level of nesting, which ends at its parent's result line. */
interface Level extends KtapReport {
  prefix: string;
  /** The name from the level's "# Subtest:" line. */
  name?: string;
  run?: Run;
  /** Whether the level had the plan 1..0. */
  empty?: boolean;
}

const maxDepth = 32;
const maxLineLength = 300;
const linesAtEachEnd = 6;

/**
 * Returns the problem with a run's plan, if any. KUnit prints no plan for a test's parameters, and in Linux 6.1 none
 * above a module's suites.
 */
function planProblem({ hasVersion, plan, cases }: Run, { prefix, name }: Level): string | undefined {
  const count = counted(cases.length, 'result');
  if (plan !== undefined) return plan === cases.length ? undefined : `the plan is 1..${plan}, and ${count} came`;
  const parameters = name !== undefined && cases.length > 0;
  const bareSuites =
    prefix === '' &&
    !hasVersion &&
    cases.some(({ children }) => children.length > 0) &&
    cases.every(({ children, status }) => children.length > 0 || status !== 'pass');
  return parameters || bareSuites ? undefined : `there is no plan (1..N) to say that ${count} is all`;
}

function endRun(level: Level): void {
  const problem = level.run && planProblem(level.run, level);
  if (problem) level.problems.push(problem);
  level.run = undefined;
}

/** Builds a case. Its status is never better than its children's, whatever its own line reports. */
function buildCase(name: string, reported: CaseTree['status'], remarks: string[], inner?: Level): CaseTree {
  const children = inner?.cases ?? [];
  const problems = reported === 'skip' ? [] : (inner?.problems ?? []).slice(0, 5);
  const some = (status: CaseTree['status']): boolean => children.some((child) => child.status === status);
  const skip = inner?.skip ?? (inner?.empty && children.length === 0 ? 'no case ran' : undefined);
  const nothingRan = !some('pass') && (some('skip') || skip !== undefined);
  const status = reported === 'fail' || problems.length > 0 || some('fail') ? 'fail' : nothingRan ? 'skip' : reported;
  const addsSkip = status === 'skip' && skip && !remarks.includes(skip) && (inner?.skip || remarks.length === 0);
  const message = [...problems, ...remarks, ...(addsSkip ? [skip] : [])].join('\n');
  return { name, status, message: (status !== 'pass' && message) || undefined, children };
}

class Parser {
  readonly #root: Level = { prefix: '', cases: [], problems: [] };
  readonly #nested: Level[] = [];
  /** The non-KTAP lines since the last result. */
  #diagnostics: string[] = [];
  /** The name from a "# Subtest:" line that preceded its level. */
  #pendingName?: string;

  get #level(): Level {
    return this.#nested.at(-1) ?? this.#root;
  }

  add(line: string): void {
    const { prefix, statement } = readLine(line);
    if (statement.type === 'other' || !this.#isStatement(prefix, statement)) this.#addDiagnostic(line);
    else if (statement.type === 'bail') this.#level.problems.push(statement.text.slice(0, maxLineLength));
    else if (statement.type === 'result') this.#result(prefix, statement);
    else if (statement.type === 'subtest') {
      const level = this.#level;
      if (level !== this.#root && level.prefix === prefix && level.cases.length === 0) level.name ??= statement.name;
      else this.#pendingName = statement.name;
    } else {
      this.#abandon(prefix.length);
      const level = this.#enter(prefix);
      // Lines before a run, such as boot messages, are not diagnostics of its cases.
      if (statement.type === 'version' && level === this.#root) this.#diagnostics = [];
      if (statement.type === 'version' || level.run?.plan !== undefined) endRun(level);
      level.run ??= { hasVersion: statement.type === 'version', cases: [] };
      if (statement.type !== 'plan') return;
      level.run.plan = statement.count;
      if (statement.count > 0) return;
      level.skip ??= statement.skip;
      level.empty = true;
    }
  }

  end(skipped: boolean): KtapReport {
    this.#abandon(0);
    // ksft_exit_skip() prints one result in place of all the remaining ones.
    const { run } = this.#root;
    if (skipped && run?.plan && run.cases.at(-1)?.status === 'skip') run.plan = Math.min(run.plan, run.cases.length);
    endRun(this.#root);
    const { cases, problems, skip } = this.#root;
    return { cases, problems, skip };
  }

  /** A line that starts with "#" is a comment, unless it starts or continues a nested run. */
  #isStatement(prefix: string, statement: Statement): boolean {
    if (!prefix.includes('#') || this.#nested.some((level) => level.prefix === prefix)) return true;
    return statement.type === 'result' ? statement.number === 1 : statement.type !== 'bail';
  }

  #addDiagnostic(line: string): void {
    const text = line.replace(/^[\s#]+/, '').trimEnd();
    if (text === '') return;
    if (this.#diagnostics.length > 2 * linesAtEachEnd) this.#diagnostics.splice(linesAtEachEnd, 2, '…');
    this.#diagnostics.push(text.length > maxLineLength ? `${text.slice(0, maxLineLength)}…` : text);
  }

  #enter(prefix: string): Level {
    if (prefix.length <= this.#level.prefix.length || this.#nested.length >= maxDepth) return this.#level;
    this.#nested.push({ prefix, name: this.#pendingName, cases: [], problems: [] });
    this.#pendingName = undefined;
    return this.#level;
  }

  #leave(): Level {
    const level = this.#nested.pop() as Level;
    endRun(level);
    return level;
  }

  #record(tree: CaseTree): void {
    this.#level.run ??= { hasVersion: false, cases: [] };
    this.#level.run.cases.push(tree);
    this.#level.cases.push(tree);
    this.#diagnostics = [];
  }

  /** Ends the levels deeper than `depth`, whose parents' results never came. */
  #abandon(depth: number): void {
    while (this.#level.prefix.length > depth) {
      const inner = this.#leave();
      const name = inner.name ?? `case ${(this.#level.run?.cases.length ?? 0) + 1}`;
      this.#record(buildCase(name, 'fail', ['its own result never came', ...this.#diagnostics], inner));
    }
  }

  #result(prefix: string, { number, name, status, remark }: Extract<Statement, { type: 'result' }>): void {
    const child = this.#nested.find((level) => level.prefix.length > prefix.length);
    if (child) this.#abandon(child.prefix.length);
    const inner = child && this.#leave();
    const level = this.#enter(prefix);
    const done = level.run?.cases.length ?? 0;
    // Numbering restarts when a run without a header follows a complete run.
    if (number === 1 && done >= (level.run?.plan ?? 1)) endRun(level);
    const place = (level.run?.cases.length ?? 0) + 1;
    if (number !== undefined && number !== place) level.problems.push(`result ${place} has the number ${number}`);
    const remarks = [
      ...(remark ? [remark.slice(0, maxLineLength)] : []),
      ...(status === 'fail' ? this.#diagnostics : []),
    ];
    this.#record(buildCase(name.slice(0, maxLineLength) || inner?.name || `case ${place}`, status, remarks, inner));
    this.#pendingName = undefined;
  }
}

/** Parses KTAP, TAP 13 or TAP 14 mixed with other lines. `skipped` means the program exited with the skip status. */
export function parseKtap(lines: Iterable<string>, { skipped = false } = {}): KtapReport {
  const parser = new Parser();
  /** The indentation of the open YAML block. Result lines inside a block are ignored. */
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
