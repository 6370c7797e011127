import { SideProcess } from '../../agent/side-process.js';
import type { LogLine } from '../../base/log-line.js';
import { formatLogLine } from '../../base/log-line.js';
import { printable } from '../../base/printable.js';
import type { Progress } from '../../host/progress.js';
import type { Session } from '../../run/engine/session.js';
import { runWithPipes } from './pipes.js';
import { runInTerminal } from './terminal.js';
import { type InteractiveSession, shellStatus } from './visitor.js';

/** Warnings and worse, as on a console. */
function showWarning(line: LogLine): void {
  if (line.level <= 4) process.stderr.write(`${printable(formatLogLine(line))}\n`);
}

/** A shell, or with `line` one command: on a terminal if we have one, and else on our stdin, stdout and stderr. */
export function shellVisitor(line: string | undefined, { note }: Progress): InteractiveSession {
  const onTerminal = process.stdin.isTTY && process.stdout.isTTY && (line === undefined || process.stderr.isTTY);

  async function interact(side: SideProcess, session: Session, signal: AbortSignal): Promise<number | undefined> {
    const started = performance.now();
    if (line === undefined) note('"exit" unloads the modules and ends; Ctrl-] leaves a guest that hangs');
    session.agent.log.on('line', showWarning);
    const status = await runInTerminal(side, line ?? 'exec sh -i', signal);
    session.agent.log.off('line', showWarning);
    if (status !== undefined) return status;
    process.stderr.write('\n');
    // As after any timeout, kernrig then finds out where the guest is stuck.
    session.halt({ type: 'timeout', ms: performance.now() - started });
    return undefined;
  }

  return {
    async visit(session, signal, why): Promise<void> {
      if (why) note(why);
      const side = await SideProcess.start(session.agent, 3);
      const status = await (onTerminal
        ? interact(side, session, signal)
        : runWithPipes(side, line ?? 'exec sh', process.stdin));
      this.status = status === undefined ? undefined : shellStatus(status);
    },
  };
}
