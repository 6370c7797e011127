import type { Note } from '../../../results/notes.js';
import type { ProbeRun } from '../prober.js';
import type { Program } from './program.js';

/** What a search of a module found. */
export interface Searched {
  /** Why there was no search. */
  skipped?: string;
  /** The programs that reached new code, and the single calls that reached the module, without any that is barred. */
  programs: Program[];
  calls: Program[];
  /** Programs whose last calls reach each allocation of the module. */
  allocating: Program[];
  /** The replays that showed a defect. */
  confirmed: ProbeRun[];
  /** The titles of what the kernel reported during the search. */
  reported: Set<string>;
  notes: Note[];
  complete: boolean;
}
