import { parseConsole } from '../../base/log-line.js';
import { timedOut, within } from '../../host/deadline.js';
import type { Session } from '../engine/session.js';
import type { Detector } from '../plan/job.js';
import { CodeMap } from '../probe/code-map.js';
import { type ProbeEvent, parseEvents, takeEvents } from '../probe/commands.js';
import { type Trace, traceOf } from '../probe/trace.js';

/** A kernel whose CPUs are all stuck does not answer. */
const answerMs = 5000;

/** The events that guest/probe prints when the kernel panics. */
function printedEvents({ machine }: Session): ProbeEvent[] {
  const lines = parseConsole(machine.console());
  const digits = lines.flatMap(({ text }) => /^kernrig_probe: event ([\da-f]{48})$/.exec(text)?.[1] ?? []);
  return parseEvents(Buffer.from(digits.join(''), 'hex'));
}

/** Reads what the actors did in each trial on a machine. */
export class Tracer implements Detector {
  session?: Session;
  last?: { trace: Trace; map: CodeMap };

  async started(session: Session): Promise<void> {
    [this.session, this.last] = [session, undefined];
  }

  /** A timer then fires on the CPU that armed it, which the other actor can keep away from. */
  async beforeLoad({ agent }: Session): Promise<undefined> {
    await agent.writeSetting('/proc/sys/kernel/timer_migration', '0');
  }

  async ended(session: Session): Promise<void> {
    const taken = session.end ? timedOut : await within(answerMs, takeEvents(session.agent));
    const map = await CodeMap.of(session.modules.symbols);
    this.last = { trace: traceOf(taken === timedOut ? printedEvents(session) : taken, map), map };
  }
}
