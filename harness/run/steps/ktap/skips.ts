import { stripVTControlCharacters } from 'node:util';
import { abridged } from '../../../base/abridged.js';
import { counted } from '../../../base/counted.js';
import { listCases } from './cases.js';
import { readLine } from './lines.js';
import type { CaseTree } from './parse.js';

// Says what selftests left out, and why. Many of them are scripts that print no TAP.

/** Finds the reason for a skip in a program's output: the last line that speaks of skipping, or else the last line. */
export function skipReason(lines: string[]): string {
  const said = lines.map(stripVTControlCharacters).flatMap((line) => {
    const { prefix, statement } = readLine(line);
    if (statement.type === 'plan') return statement.skip ? `skip: ${statement.skip}` : [];
    if (statement.type === 'result')
      return statement.status === 'skip' ? `skip: ${statement.remark ?? statement.name}` : [];
    const text = line.slice(prefix.length).trim();
    return statement.type === 'other' && !/^(Totals:|\d+ skipped test|(PASS|FAIL)ED: \d)/.test(text) ? text : [];
  });
  const bare = (text: string): string => text.replace(/^\W*skip(?:ped|ping)?(?:[^\w\s]+\s*|$)|\s*\[ ?skip ?\]$/gi, '');
  const reasons = said.filter((text) => /\w/.test(bare(text)));
  return bare(reasons.findLast((text) => /skip/i.test(text)) ?? reasons.at(-1) ?? 'it printed no reason');
}

/** Names the skipped selftests with their reasons. */
export function describeSkippedPrograms(programs: readonly CaseTree[]): string[] {
  const skipped = programs.filter(({ status }) => status === 'skip');
  const lines = skipped.map((program) => {
    const reason = listCases([program]).find(({ message }) => message)?.message;
    return `${program.name} was skipped${reason ? `: ${reason.split('\n')[0]}` : ''}`;
  });
  return abridged(lines, 10, (count) => `results.json has the reasons for ${counted(count, 'more skipped selftest')}`);
}

/** Takes the output of the programs that exited with 0. A script may do so after it has skipped any of its parts. */
export function describePartlySkipped(outputs: Map<string, string[]>): string[] {
  const [first, ...rest] = [...outputs].flatMap(([name, lines]) =>
    lines
      .map(stripVTControlCharacters)
      .filter((line) => /\bSKIP(PED|PING)?\b(?!:? *0)/.test(line) && readLine(line).statement.type === 'other')
      .map((line) => `${name} skipped a part: ${skipReason([line]).replace(/\s+/g, ' ')}`),
  );
  return first ? [rest.length > 0 ? `${first} (the log has ${counted(rest.length, 'more such line')})` : first] : [];
}

/** Names the options that may explain a failure or a skip. */
export function describeLacking(options: string[]): string[] {
  const names = options.map((name) => `CONFIG_${name}`);
  const shown = abridged(names, 8, (count) => `and ${count} more`).join(' ');
  return shown ? [`the selftests ask for options that this kernel lacks: ${shown}`] : [];
}
