import type { LogLine } from '../../base/log-line.js';
import { parseReports } from '../../findings/parse.js';
import type { Job } from '../plan/job.js';
import { symbolsOf } from './evidence.js';
import { judge } from './judge.js';
import type { Session } from './session.js';

const mostReports = 50;

/**
 * Ends a trial that has failed already and in which KASAN goes on reporting. A timer that touches freed memory can keep
 * a CPU printing for good, until the log overflows and the test has no verdict.
 */
export function watchForFlood(session: Session, { kernel, test }: Job): AsyncDisposable {
  const { log } = session.agent;
  let count = 0;
  let judging: Promise<void> | undefined;
  let cancel: (() => void) | undefined;
  async function endIfFailed(): Promise<void> {
    // The last report has only its first line.
    const reports = parseReports(log.lines.slice(0, -1)).map((report) => ({ report, step: session.phase }));
    const { findings } = await judge(reports, test.findings, symbolsOf(kernel, session.modules.symbols));
    if (findings.some(({ kind, excused }) => kind === 'kasan' && !excused))
      cancel = session.timer(0, () => session.abandon(`kernrig ended the test after ${mostReports} KASAN reports`));
  }
  function onLine({ text }: LogLine): void {
    if (!text.startsWith('BUG: KASAN: ') || ++count !== mostReports + 1) return;
    judging = endIfFailed();
    // The disposal throws the error.
    judging.catch(() => {});
  }
  log.on('line', onLine);
  return {
    async [Symbol.asyncDispose](): Promise<void> {
      log.off('line', onLine);
      await judging;
      cancel?.();
    },
  };
}
