import type { CaseResult } from '../../../results/results.js';

/** A parsed line of KTAP or TAP. */
export type Statement =
  | { type: 'version' }
  | { type: 'subtest'; name: string }
  | { type: 'plan'; count: number; skip?: string }
  | { type: 'result'; number?: number; name: string; status: CaseResult['status']; remark?: string }
  | { type: 'bail'; text: string }
  | { type: 'other' };

/** KUnit nests by indenting; kselftest's runner puts "# " before each line of a program. */
const nesting = /^[ \t]*(?:# +){0,8}/;

/** A "#" within a name, as in "case #3", does not start a remark. */
const remarkStart = /(?:^|\s)#(?:\s+|$|(?=skip|todo))/i;

function statusOf(ok: boolean, remark: string): CaseResult['status'] {
  if (/^(skip|xfail)\b/i.test(remark) || (ok ? /^skipp/i : /^todo\b/i).test(remark)) return 'skip';
  return ok && !/^(TIMEOUT|ERROR)\b/.test(remark) ? 'pass' : 'fail';
}

function readResult(ok: boolean, number: string | undefined, rest: string): Statement {
  const start = remarkStart.exec(rest);
  const remark = start ? rest.slice(start.index + start[0].length) : '';
  return {
    type: 'result',
    number: number === undefined ? undefined : Number(number),
    name: rest
      .slice(0, start?.index)
      .replace(/^-(\s|$)/, '')
      .replaceAll('\\#', '#')
      .trim(),
    status: statusOf(ok, remark),
    remark: remark.replace(/^skip\w*:?\s*/i, '') || undefined,
  };
}

function readStatement(text: string): Statement {
  if (/^K?TAP version \d+$/.test(text)) return { type: 'version' };
  if (text.startsWith('Bail out!')) return { type: 'bail', text };
  const plan = /^1\.\.(\d+)(?:\s*#\s*(?:(skip\w*:?)\s*)?(.*))?$/i.exec(text);
  if (plan) return { type: 'plan', count: Number(plan[1]), skip: plan[2] && (plan[3] ?? '') };
  const result = /^(not )?ok(?:\s+(\d+))?(?:\s+|$)/.exec(text);
  return result ? readResult(!result[1], result[2], text.slice(result[0].length)) : { type: 'other' };
}

/** Splits a line into its nesting prefix and its statement. */
export function readLine(line: string): { prefix: string; statement: Statement } {
  const prefix = nesting.exec(line)?.[0] ?? '';
  const text = line.slice(prefix.length).trimEnd();
  if (!prefix.endsWith('# ') || !text.startsWith('Subtest:')) return { prefix, statement: readStatement(text) };
  return { prefix: prefix.slice(0, -2), statement: { type: 'subtest', name: text.slice('Subtest:'.length).trim() } };
}
