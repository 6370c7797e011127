import type { LogLine } from '../base/log-line.js';
import { parseReports } from './parse.js';

/** The line that each detector prints when it switches itself off. */
const offNotices = {
  lockdep: /^Disabling lock debugging due to |^turning off the locking correctness |^INFO: lockdep is turned off/,
  'debug-objects': /^ODEBUG: Out of memory\. ODEBUG disabled/,
  kmemleak: /^kmemleak: Cannot (?:allocate|insert) /,
};

/** Returns the detectors that switched themselves off in this log, and so missed any later defect. */
export function silencedDetectors(lines: readonly LogLine[]): string[] {
  const silenced = new Set<string>();
  for (const [detector, notice] of Object.entries(offNotices))
    if (lines.some(({ text, unprefixed }) => !unprefixed && notice.test(text))) silenced.add(detector);
  const reports = parseReports(lines);
  // Lockdep turns itself off after every report except "suspicious RCU usage".
  if (reports.some(({ kind, title }) => kind === 'lockdep' && !title.includes('suspicious RCU')))
    silenced.add('lockdep');
  // The debug-objects detector prints at most five reports per boot.
  if (reports.filter(({ kind }) => kind === 'debug-objects').length >= 5) silenced.add('debug-objects');
  return [...silenced].sort();
}
