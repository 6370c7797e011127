import type { LogLine } from '../base/log-line.js';
import { parseReports } from './parse.js';

/** The detectors that switched themselves off in this log, and so saw nothing of what came later. */
export function silencedDetectors(lines: readonly LogLine[]): string[] {
  const silenced = new Set<string>();
  for (const { text, unprefixed } of lines) {
    if (unprefixed) continue;
    if (
      /^Disabling lock debugging due to |^turning off the locking correctness |^INFO: lockdep is turned off/.test(text)
    ) {
      silenced.add('lockdep');
    }
    if (/^ODEBUG: Out of memory\. ODEBUG disabled/.test(text)) silenced.add('debug-objects');
    if (/^kmemleak: Cannot (?:allocate|insert) /.test(text)) silenced.add('kmemleak');
  }
  const reports = parseReports(lines);
  // Of lockdep's reports, only the one on RCU leaves it running.
  if (reports.some(({ kind, title }) => kind === 'lockdep' && !title.includes('suspicious RCU')))
    silenced.add('lockdep');
  // Debug objects prints five reports in a boot.
  if (reports.filter(({ kind }) => kind === 'debug-objects').length >= 5) silenced.add('debug-objects');
  return [...silenced].sort();
}
