import { stringify } from 'yaml';
import * as z from 'zod';
import { readText } from '../../base/text-file.js';
import { isSampled } from '../../results/finding-identity.js';
import type { FindingResult } from '../../results/results.js';
import { fits } from '../../run/engine/judge.js';
import { type FindingRule, findingRuleList } from '../../spec/suite/finding-rules.js';
import { parseYaml } from '../../spec/yaml/document.js';
import { Problems } from '../../spec/yaml/problems.js';
import { validate } from '../../spec/yaml/schema.js';
import { formatVersion } from '../../spec/yaml/values.js';
import { functionOf } from './defects.js';

const schema = z.strictObject({ version: formatVersion.optional(), allow: findingRuleList });

/** Reads the known findings. They are written as a spec's `allow` is. */
export function readBaseline(file: string): FindingRule[] {
  const problems = new Problems();
  const root = parseYaml(readText(file), file, problems);
  const read = root && root.kind !== 'empty' ? validate(schema, root, 'a baseline', problems) : undefined;
  problems.check();
  return read?.allow ?? [];
}

/** The entry that stands for a finding. It has no line number, so that it outlasts edits elsewhere in the file. */
export function ruleFor(finding: FindingResult): FindingRule {
  const { kind, title, file, source } = finding;
  const name = file === undefined ? undefined : functionOf(finding);
  const matches = new RegExp(name ? `\\b${name}\\b` : `^${title.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')}$`, 'm');
  return { kind, file, source: isSampled(finding) ? undefined : source, matches, reason: title };
}

/** The first entry that describes a finding. One that quotes its whole line stands for one line, so it is not `taken` twice. */
export function entryFor(
  baseline: readonly FindingRule[],
  finding: FindingResult,
  taken?: ReadonlySet<FindingRule>,
): FindingRule | undefined {
  const isSpent = (rule: FindingRule): boolean => !!rule.source && rule.source === finding.source && !!taken?.has(rule);
  return baseline.find((rule) => fits(rule, finding) && !isSpent(rule));
}

/** The text of a baseline file. */
export function baselineText(rules: readonly FindingRule[]): string {
  const allow = rules.map(({ kind, file, source, matches, reason }) => ({
    kind,
    file,
    source,
    matches: matches?.source,
    reason,
  }));
  return `# The findings that "kernrig check --baseline" takes as known.\n${stringify({ version: 1, allow }, { lineWidth: 0 })}`;
}
