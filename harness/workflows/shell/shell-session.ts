import { SideProcess } from '../../agent/side-process.js';
import type { LogLine } from '../../base/log-line.js';
import { formatLogLine } from '../../base/log-line.js';
import { printable } from '../../base/printable.js';
import type { Progress } from '../../host/progress.js';
import type { Session } from '../../run/engine/session.js';
import { type InteractiveSession, shellStatus } from './interactive-session.js';
import { runWithPipes } from './pipes.js';
import { runInTerminal } from './terminal.js';

/** Prints kernel messages of level KERN_WARNING and above, as a console does. */
function showWarning(line: LogLine): void {
  if (line.level <= 4) process.stderr.write(`${printable(formatLogLine(line))}\n`);
}

/** Without --norc, bash would replace the prompt that tells the guest from the host. */
const newShell = ({ shell }: Session): string => (shell.program === '/bin/bash' ? 'exec /bin/bash --norc' : 'exec sh');

/** Runs a shell, or the command `line`. It gets a pseudo-terminal if we are on a terminal, and pipes otherwise. */
export function shellSession(line: string | undefined, { note }: Progress): InteractiveSession {
  const onTerminal = process.stdin.isTTY && process.stdout.isTTY && (line === undefined || process.stderr.isTTY);

  async function useTerminal(side: SideProcess, session: Session, signal: AbortSignal): Promise<number | undefined> {
    const started = performance.now();
    if (line === undefined) note('"exit" unloads the modules and ends; Ctrl-] leaves a guest that hangs');
    session.agent.log.on('line', showWarning);
    const status = await runInTerminal(side, session.shell, line ?? `${newShell(session)} -i`, signal);
    session.agent.log.off('line', showWarning);
    if (status !== undefined) return status;
    process.stderr.write('\n');
    // Ctrl-] counts as a timeout, so that kernrig reports where the guest is stuck.
    session.halt({ type: 'timeout', ms: performance.now() - started });
    return undefined;
  }

  return {
    async interact(session, signal, why): Promise<void> {
      if (why) note(why);
      const side = await SideProcess.start(session.agent, 3);
      const status = await (onTerminal
        ? useTerminal(side, session, signal)
        : runWithPipes(side, session.shell, line ?? newShell(session), process.stdin));
      this.status = status === undefined ? undefined : shellStatus(status);
    },
  };
}
