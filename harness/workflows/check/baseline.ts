import { stringify } from 'yaml';
import * as z from 'zod';
import { readText } from '../../base/text-file.js';
import { isSampled } from '../../results/finding-identity.js';
import type { FindingResult } from '../../results/results.js';
import { fits } from '../../run/engine/judge.js';
import { type FindingRule, findingRuleList } from '../../spec/suite/finding-rules.js';
import { parseYaml } from '../../spec/yaml/document.js';
import { Problems } from '../../spec/yaml/problems.js';
import { validateNode } from '../../spec/yaml/schema.js';
import { formatVersion } from '../../spec/yaml/values.js';
import { functionOf } from './defects.js';

const schema = z.strictObject({ version: formatVersion.optional(), allow: findingRuleList });

/** Reads the known findings, which have the format of a suite's `allow`. */
export function readBaseline(file: string): FindingRule[] {
  const problems = new Problems();
  const root = parseYaml(readText(file), file, problems);
  const read = root && root.kind !== 'empty' ? validateNode(schema, root, 'a baseline', problems) : undefined;
  problems.check();
  return read?.allow ?? [];
}

/** Makes the baseline entry for a finding. It has no line number, so it survives edits elsewhere in the file. */
export function ruleFor(finding: FindingResult): FindingRule {
  const { kind, title, file, source } = finding;
  const name = file === undefined ? undefined : functionOf(finding);
  const matches = new RegExp(name ? `\\b${name}\\b` : `^${title.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')}$`, 'm');
  return { kind, file, source: isSampled(finding) ? undefined : source, matches, reason: title };
}

/**
 * Finds the first entry that matches a finding. An entry that quotes a whole source line excuses only one line, so it
 * does not match again once it is `taken`.
 */
export function entryFor(
  baseline: readonly FindingRule[],
  finding: FindingResult,
  taken?: ReadonlySet<FindingRule>,
): FindingRule | undefined {
  const isSpent = (rule: FindingRule): boolean => !!rule.source && rule.source === finding.source && !!taken?.has(rule);
  return baseline.find((rule) => fits(rule, finding) && !isSpent(rule));
}

export function ruleAsWritten({ kind, file, source, matches, reason }: FindingRule): object {
  return { kind, file, source, matches: matches?.source, reason };
}

export function baselineText(rules: readonly FindingRule[]): string {
  const allow = rules.map(ruleAsWritten);
  return `# The findings that "kernrig check --baseline" takes as known.\n${stringify({ version: 1, allow }, { lineWidth: 0 })}`;
}
