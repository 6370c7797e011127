import type { Session } from '../../run/engine/session.js';
import type { Job } from '../../run/plan/job.js';

/** What the user has in a guest: a shell, one command, or a debugger. */
export interface InteractiveSession {
  /** The guest's command ended with this status, as a shell would give it. */
  status?: number;
  /** Before anything of the suite is there. */
  arrive?(session: Session, job: Job): Promise<void>;
  /** The modules are loaded, and no step has run. */
  ready?(): Promise<void>;
  /** The test has come to its end, or has failed. `signal` is aborted if the guest is lost. */
  visit(session: Session, signal: AbortSignal, why?: string): Promise<void>;
  /** Whether the guest stands still, so that its time does not count. */
  frozen?(): boolean;
  /** The machine is about to go. */
  depart?(): Promise<void>;
}

/** A wait status as a shell gives it. */
export function shellStatus(status: number): number {
  return status & 0x7f ? 128 + (status & 0x7f) : (status >> 8) & 0xff;
}
