import { matchableText } from '../../findings/parse.js';
import type { Report, Symbols } from '../../findings/report.js';
import { symbolise } from '../../findings/source/symbolise.js';
import type { Finding } from '../../results/finding.js';
import { keyWithinBuild } from '../../results/finding-identity.js';
import type { FindingResult, Phase } from '../../results/results.js';
import type { FindingRule, FindingRules } from '../../spec/suite/finding-rules.js';
import { testPattern } from '../steps/match.js';

/** Whether a rule describes a finding. */
export function fits({ kind, matches, file, source }: FindingRule, finding: Finding): boolean {
  return (
    (kind === undefined || kind === finding.kind) &&
    (file === undefined || `/${finding.file}`.endsWith(`/${file}`)) &&
    (source === undefined || (finding.source?.includes(source) ?? false)) &&
    (matches === undefined || testPattern(matches, `${finding.title}\n${matchableText(finding.report)}`))
  );
}

/** Findings with the same key are one entry of a test's results. */
export const keyOfResult = (finding: Omit<FindingResult, 'count'>): string =>
  `${keyWithinBuild(finding)} ${finding.step} ${finding.excused}`;

export interface JudgedFindings {
  findings: FindingResult[];
  /** The `expect` rules that matched a finding. */
  seen: Set<FindingRule>;
  /** Whether a finding that stops the kernel or a step was expected. */
  expectedFatal: boolean;
}

/** Finds each report's source line, matches the report against the spec's rules, and counts repeats as one finding. */
export async function judge(
  reports: { report: Report; step: Phase }[],
  rules: FindingRules,
  symbols: Symbols,
): Promise<JudgedFindings> {
  const placed = new Map<string, Finding>();
  const findings = new Map<string, FindingResult>();
  const seen = new Set<FindingRule>();
  let expectedFatal = false;
  for (const { report, step } of reports) {
    const { kind, title, location, frames, text, fatal } = report;
    const signature = JSON.stringify([
      kind,
      title,
      location,
      frames.map(({ symbol, offset, address }) => `${symbol}+${offset ?? address}`),
    ]);
    const first = placed.get(signature) ?? (await symbolise(report, symbols));
    placed.set(signature, first);
    // Each repeat is judged on its own text: two warnings from one line may say different things.
    const finding = { ...first, report: text };
    const expectedBy = rules.expect.filter((rule) => fits(rule, finding));
    for (const rule of expectedBy) seen.add(rule);
    expectedFatal ||= fatal && expectedBy.length > 0;
    const excused =
      expectedBy.length > 0 ? 'expected' : rules.allow.some((rule) => fits(rule, finding)) ? 'allowed' : undefined;
    const key = keyOfResult({ ...finding, step, excused });
    const earlier = findings.get(key);
    if (earlier) earlier.count++;
    else findings.set(key, { ...finding, step, excused, count: 1 });
  }
  return { findings: [...findings.values()], seen, expectedFatal };
}

/** A rule as a spec would write it. */
export function describeRule({ kind, matches, file, source }: FindingRule): string {
  const keys = Object.entries({ kind, matches: matches?.source, file, source }).filter(
    ([, value]) => value !== undefined,
  );
  return `{ ${keys.map((pair) => pair.join(': ')).join(', ')} }`;
}
