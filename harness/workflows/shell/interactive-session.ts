import type { Session } from '../../run/engine/session.js';
import type { Job } from '../../run/plan/job.js';

/** The user's access to a guest: a shell, one command, or gdb. The methods are listed in the order of their calls. */
export interface InteractiveSession {
  /** The exit status of the guest's command, as a shell reports it. */
  status?: number;
  /** Called once the machine is up, before the suite's modules are loaded. */
  attach?(session: Session, job: Job): Promise<void>;
  /** Called once the modules are loaded, before the first step. */
  beforeSteps?(): Promise<void>;
  /** Hands the guest to the user, after the last step or a failed one. `signal` is aborted if the guest is lost. */
  interact(session: Session, signal: AbortSignal, why?: string): Promise<void>;
  /** Called just before the machine is stopped. */
  detach?(): Promise<void>;
  /** Whether the guest is paused, in which case timeouts do not advance. */
  paused?(): boolean;
}

/** Converts a wait status to the exit status that a shell reports. */
export function shellStatus(status: number): number {
  return status & 0x7f ? 128 + (status & 0x7f) : (status >> 8) & 0xff;
}
