import type { LogLine } from '../base/log-line.js';
import { parseReports } from './parse.js';

/** Returns the detectors that switched themselves off in this log, and so missed any later defect. */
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
  // Lockdep turns itself off after every report except "suspicious RCU usage".
  if (reports.some(({ kind, title }) => kind === 'lockdep' && !title.includes('suspicious RCU')))
    silenced.add('lockdep');
  // The debug-objects detector prints at most five reports per boot.
  if (reports.filter(({ kind }) => kind === 'debug-objects').length >= 5) silenced.add('debug-objects');
  return [...silenced].sort();
}
