import { readFile } from 'node:fs/promises';
import { pathToFileURL } from 'node:url';
import { inspect } from 'node:util';
import { createContext, Script } from 'node:vm';
import { displayPath } from '../../base/display-path.js';
import { errorCode, errorText, UsageError } from '../../base/errors.js';
import { excerpt } from '../../base/excerpt.js';
import { type Matcher, parseNumber } from '../../spec/suite/matcher.js';
import type { Variables } from '../../spec/suite/rows.js';
import type { StepFailure } from '../engine/action.js';

/** A value that a step produced. If `bytes` was truncated, `size` is the full size. */
type Observed = bigint | { bytes: Buffer; size?: number };

type Oracle = (value: string | bigint, context: { bytes: Buffer; vars: Variables; with: Variables }) => unknown;

/** Imports a `verify` module. */
export async function loadOracle(module: string): Promise<Oracle> {
  const { importModule } = await import('../../base/import-module.js');
  const imported = await importModule(pathToFileURL(module).href).catch((error: unknown) => {
    throw new UsageError(`${displayPath(module)} cannot be imported: ${errorText(error)}`);
  });
  if (typeof imported.default === 'function') return imported.default as Oracle;
  throw new UsageError(`${displayPath(module)} must have a function as its default export`);
}

const sandbox = createContext({});
const search = new Script('pattern.test(text)');
const searchAll = new Script('[...text.matchAll(pattern)]');

/** Runs a user's pattern with a time limit, because endless backtracking would block every timer of the run. */
function runWithTimeout<T>(script: Script, pattern: RegExp, text: string): T {
  try {
    return script.runInContext(Object.assign(sandbox, { pattern, text }), { timeout: 10_000 });
  } catch (error) {
    if (errorCode(error) !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
    throw new UsageError(
      `the pattern ${pattern} ran for 10 s on ${text.length} characters; rewrite it to backtrack less`,
    );
  }
}

/** Tests a user's pattern, with a time limit. */
export const testPattern = (pattern: RegExp, text: string): boolean => runWithTimeout(search, pattern, text);

/** Finds every match of a user's pattern, with a time limit. */
export const findAll = (pattern: RegExp, text: string): RegExpExecArray[] =>
  runWithTimeout(searchAll, new RegExp(pattern, `${pattern.flags}g`), text);

function difference(
  actual: Buffer,
  wanted: Buffer,
  show: (bytes: Buffer, focus: number) => string,
): string | undefined {
  if (actual.equals(wanted)) return undefined;
  const found = actual.findIndex((byte, index) => byte !== wanted[index]);
  const at = found < 0 ? actual.length : found;
  const where = Math.max(actual.length, wanted.length) > 40 ? `; they differ from byte ${at}` : '';
  return `is ${show(actual, at)}, expected ${show(wanted, at)}${where}`;
}

const withoutNewline = (bytes: Buffer): Buffer => (bytes.at(-1) === 0x0a ? bytes.subarray(0, -1) : bytes);

function showHex(bytes: Buffer, focus: number): string {
  const start = Math.max(0, focus - 16);
  return `hex ${start > 0 ? '…' : ''}${bytes.toString('hex', start, start + 48) || '(nothing)'}${bytes.length > start + 48 ? '…' : ''}`;
}

function outOfBounds({ min, max }: Matcher, text: string): string | undefined {
  if (min === undefined && max === undefined) return undefined;
  let value: bigint | number;
  try {
    value = parseNumber(text.trim().replace(/^([+-]?)0+(?=\d)/, '$1'));
  } catch {
    return `is ${excerpt(text)}, expected a number`;
  }
  if (min !== undefined && value < min) return `is ${value}, expected at least ${min}`;
  return max !== undefined && value > max ? `is ${value}, expected at most ${max}` : undefined;
}

async function askOracle(
  { module, with: extra }: NonNullable<Matcher['verify']>,
  value: string | bigint,
  bytes: Buffer,
  vars: Variables,
): Promise<string | undefined> {
  const oracle = await loadOracle(module);
  try {
    const answer = await oracle(value, { bytes, vars, with: extra });
    if (answer === true) return undefined;
    return `was refused by ${displayPath(module)}: ${typeof answer === 'string' ? answer : `it returned ${inspect(answer)}, not true`}`;
  } catch (error) {
    return `made ${displayPath(module)} throw: ${errorText(error)}`;
  }
}

async function differenceFromFile(actual: Buffer, file: string): Promise<string | undefined> {
  const wanted = await readFile(file).catch((error: unknown) => {
    throw new UsageError(`${displayPath(file)} cannot be read: ${errorText(error)}`);
  });
  const why = difference(withoutNewline(actual), withoutNewline(wanted), excerpt);
  return why && `${why}; the expected text is in ${displayPath(file)}`;
}

/** Returns why a value matches one of the matchers under `not`, or undefined if it matches none. */
async function unwantedMatch(unwanted: Matcher[], observed: Observed, bytes: Buffer): Promise<string | undefined> {
  for (const matcher of unwanted) {
    if ((await mismatch(matcher, observed, {})) !== undefined) continue;
    const { contains, matches } = matcher;
    const at = contains === undefined ? 0 : bytes.indexOf(contains);
    const found = matches && findAll(matches, bytes.toString())[0];
    const shown = typeof observed === 'bigint' ? observed : excerpt(bytes, found?.index ?? at);
    if (contains !== undefined) return `is ${shown}, which must not contain ${excerpt(contains)}`;
    return `is ${shown}, which ${matches ? `must not match /${matches.source}/` : 'it must not be'}`;
  }
  return undefined;
}

/** Returns why a value does not match, as a phrase that follows the value's name, or undefined if it matches. */
export async function mismatch(matcher: Matcher, observed: Observed, vars: Variables): Promise<string | undefined> {
  const integer = typeof observed === 'bigint';
  const { bytes, size = bytes.length } = integer ? { bytes: Buffer.from(`${observed}`), size: undefined } : observed;
  const { equals, contains, matches, hex, file, not, verify } = matcher;
  const cut = size > bytes.length ? `was cut after ${bytes.length} of its ${size} bytes` : undefined;
  if (cut && Object.keys(matcher).some((key) => key !== 'contains'))
    return `${cut}, so it cannot be checked as a whole`;
  if (contains !== undefined && !bytes.includes(contains)) {
    return `${cut ? `${cut}, and` : `is ${excerpt(bytes)}, which`} does not contain ${excerpt(contains)}`;
  }
  if (cut) return undefined;

  const text = bytes.toString();
  if (typeof equals === 'bigint' && equals !== observed) return `is ${text}, expected ${equals}`;
  const unequal =
    typeof equals === 'string'
      ? difference(withoutNewline(bytes), withoutNewline(Buffer.from(equals)), excerpt)
      : undefined;
  const unmatched =
    matches && !testPattern(matches, text)
      ? `is ${excerpt(bytes)}, which does not match /${matches.source}/`
      : undefined;
  return (
    unequal ??
    unmatched ??
    (hex && difference(bytes, hex, showHex)) ??
    (file && (await differenceFromFile(bytes, file))) ??
    (not && (await unwantedMatch(not, observed, bytes))) ??
    outOfBounds(matcher, text) ??
    (verify && (await askOracle(verify, integer ? observed : text, bytes, vars)))
  );
}

/** Returns a failure for the first named value that does not match its matcher. */
export async function firstMismatch(
  checks: Record<string, [Matcher | undefined, Observed]>,
  vars: Variables,
): Promise<StepFailure | undefined> {
  for (const [name, [matcher, observed]] of Object.entries(checks)) {
    const why = matcher && (await mismatch(matcher, observed, vars));
    if (why)
      return { kind: (matcher.min ?? matcher.max) === undefined ? 'answer' : 'bound', message: `${name} ${why}` };
  }
  return undefined;
}
