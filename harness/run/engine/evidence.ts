import type { LogLine } from '../../base/log-line.js';
import { formatLogLine, parseConsole } from '../../base/log-line.js';
import type { Kernel } from '../../build/kernel/kernel.js';
import { parseReports } from '../../findings/parse.js';
import { withArmingCalls } from '../../findings/pending-timers.js';
import type { ModuleSymbols, Report, Symbols } from '../../findings/report.js';
import type { Phase } from '../../results/results.js';
import type { Machine } from '../../target/target.js';
import type { Session } from './session.js';

/** The files that are needed to turn the addresses of a kernel and its modules into source lines. */
export function symbolsOf(kernel: Kernel, modules: ModuleSymbols[] = []): Symbols {
  return {
    vmlinux: kernel.vmlinux,
    kernelDirs: kernel.debugFolders,
    readKernelSource: async (path) => kernel.readSource(path),
    modules,
  };
}

/**
 * The test's kernel log. If the agent could not send all of it, the rest comes from the console: every line that is no
 * older than the agent's last line and that the agent did not send.
 */
export function wholeLog(session: Session, readToEnd: boolean): LogLine[] {
  const { machine, agent } = session;
  const sent = agent.log.lines;
  if (readToEnd) return sent;
  const since = (sent.at(-1) ?? machine.bootLog.at(-1))?.time ?? 0;
  const known = [...machine.bootLog, ...sent]
    .filter(({ time }) => time >= since)
    .map(({ time, text }) => `${time} ${text}`);
  const rest = parseConsole(machine.console()).filter(({ time, text }) => {
    const twin = known.indexOf(`${time} ${text}`);
    if (twin >= 0) known.splice(twin, 1);
    return twin < 0 && time >= since;
  });
  return [...sent, ...rest];
}

const bootReports = new WeakMap<readonly LogLine[], Report[]>();

/** The reports in a machine's boot log, which all machines of one snapshot share. */
export function bootReportsOf({ bootLog }: Machine): Report[] {
  const reports = bootReports.get(bootLog) ?? parseReports(bootLog);
  bootReports.set(bootLog, reports);
  return reports;
}

/** Every report of a session since its boot, with the phase that caused it. */
export function reportsOf(session: Session, log: readonly LogLine[]): { report: Report; step: Phase }[] {
  const logged = withArmingCalls(parseReports(log), log)
    .filter(({ index }) => !session.refuted.has(index))
    .map((report) => ({ report, step: session.phaseOf(report.index) }));
  return [
    ...bootReportsOf(session.machine).map((report) => ({ report, step: 'setup' as const })),
    // The sort is stable, so a report that kernrig made stays before the log line with the same index.
    ...[...session.reports, ...logged].sort((a, b) => a.report.index - b.report.index),
  ];
}

/**
 * The text of a test's log file: kernrig's actions between the kernel's lines. The boot log is included only if it has
 * a finding.
 */
export function transcript({ journal, machine }: Session, log: readonly LogLine[]): string {
  let shown = 0;
  const kernelUpTo = (index: number): string[] => {
    const lines = log.slice(shown, index).map(formatLogLine);
    shown = Math.max(shown, index);
    return lines;
  };
  const entries = journal.flatMap(({ index, text }) => [...kernelUpTo(index), text.trimEnd().replace(/^/gm, '# ')]);
  const boot = bootReportsOf(machine).length > 0 ? machine.bootLog.map(formatLogLine) : [];
  return `${[...boot, ...entries, ...kernelUpTo(log.length)].join('\n')}\n`;
}
