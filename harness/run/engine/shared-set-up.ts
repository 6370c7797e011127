import type { ModuleSymbols } from '../../findings/report.js';
import type { Launcher, Machine, SavedMachine } from '../../target/target.js';
import type { Session } from './session.js';

/** A machine and the state of its session, saved after the set-up. */
interface Saved {
  machine: SavedMachine;
  journal: Session['journal'];
  loads: ModuleSymbols['loads'][];
}

/** The machine of one trial. The trial disposes of this when it ends. */
export interface Start extends AsyncDisposable {
  machine: Machine;
  /** Present if the machine is set up already. It tells the new session what the set-up did. */
  resume?: (session: Session) => void;
}

/** Where the trials of a test get their machines. */
export interface MachineSource {
  start(): Promise<Start>;
  /** Is called once a session's set-up has succeeded, so that later trials can start from that state. */
  offer?(session: Session): Promise<void>;
}

const owning = (machine: Machine): Start => ({ machine, [Symbol.asyncDispose]: () => machine[Symbol.asyncDispose]() });

/** Saving costs about as much as two set-ups. */
const fewestWorthSaving = 3;

/**
 * Starts the machines of one suite. If enough trials are expected, the first machine is saved once it has its files and
 * modules, and the others start from that state, with the same log.
 */
export class SharedSetUp implements MachineSource {
  #toCome = 0;
  #tried = false;
  #saved?: Saved;

  constructor(private readonly launcher: Launcher) {}

  /** Adds to the number of trials that are expected. */
  expect(trials: number): void {
    this.#toCome += trials;
  }

  async start(): Promise<Start> {
    this.#toCome = Math.max(this.#toCome - 1, 0);
    const saved = this.#saved;
    const restored = await saved?.machine.start();
    if (saved && restored) return { ...owning(restored), resume: (session) => resume(session, saved) };
    if (saved && saved === this.#saved) [this.#saved, this.#tried] = [undefined, false];
    const toSave = !this.#tried && this.#toCome >= fewestWorthSaving;
    this.#tried ||= toSave;
    return owning(await this.launcher.start({ toSave }));
  }

  async offer({ machine, journal, modules }: Session): Promise<void> {
    if (!machine.can.save) return;
    const loads = modules.symbols.map((module) => [...module.loads]);
    this.#saved = { journal: [...journal], loads, machine: await machine.can.save() };
  }
}

function resume({ journal, modules }: Session, saved: Saved): void {
  journal.push(...saved.journal);
  for (const [index, module] of modules.symbols.entries()) module.loads.push(...(saved.loads[index] ?? []));
}
