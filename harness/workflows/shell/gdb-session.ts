import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { SideProcess } from '../../agent/side-process.js';
import { type Architecture, isNative } from '../../base/architecture.js';
import { EnvironmentError, errorText, UsageError } from '../../base/errors.js';
import { packageFile } from '../../base/package-files.js';
import type { BuildContext } from '../../build/context.js';
import { spawnForeground, suspendInterruptHandlers } from '../../host/foreground.js';
import { attempt } from '../../host/subprocess.js';
import { findProgram, requireProgram } from '../../host/tools.js';
import type { Session } from '../../run/engine/session.js';
import type { Job } from '../../run/plan/job.js';
import type { DebugPort } from '../../target/target.js';
import { type InteractiveSession, shellStatus } from './interactive-session.js';
import { buildKernelScripts } from './kernel-scripts.js';
import { functionAddresses, symbolsFromGuest } from './kernel-symbols.js';
import { runWithPipes } from './pipes.js';

/** The kernel calls this once a module's addresses are known, and before its init function runs. */
const loader = 'module_finalize';
/** Every kernel report prints its stack through one of these functions. */
const reporters = ['dump_stack_lvl', 'show_regs'];

/** A line from gdb/kernrig.py: a shell line to run in the guest, or the name of a module whose symbols gdb has read. */
type Request = { run: string } | { loaded: string };

/** Finds a gdb that has Python and supports the guest's architecture. */
export async function findGdb(arch: Architecture, signal: AbortSignal): Promise<string> {
  const gdb = isNative(arch) ? requireProgram('gdb') : (findProgram('gdb-multiarch') ?? requireProgram('gdb'));
  const name = arch.triplet.startsWith('x86_64') ? 'i386:x86-64' : arch.triplet.split('-')[0];
  const works = async (command: string): Promise<boolean> =>
    (await attempt(gdb, ['-nx', '-batch', '-ex', command], { signal })).exitCode === 0;
  if (!(await works('python pass'))) throw new EnvironmentError(`${gdb} has no Python; install the full gdb`);
  return isNative(arch) || (await works(`set architecture ${name}`)) ? gdb : requireProgram('gdb-multiarch');
}

/** Runs gdb on our terminal. The test waits while gdb is at its prompt, and runs to its end once gdb quits. */
export class GdbSession implements InteractiveSession {
  status?: number;
  #port?: DebugPort;
  #side?: Promise<SideProcess>;
  #quit: Promise<unknown> = Promise.resolve();
  /** Resolves when gdb exits or the machine stops. */
  #over: Promise<unknown> = Promise.resolve();
  #modules?: Session['modules'];
  /** The modules whose symbols gdb has read, or has been said to lack. */
  readonly #accountedFor = new Set<string>();
  #attached = false;
  #interacted = false;
  /** The queue of `guest` commands, which run one after another. */
  #commands: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly gdb: string,
    /** The command to run after the steps, if there is one. */
    private readonly line: string | undefined,
    private readonly hasSteps: boolean,
    private readonly scratch: string,
    private readonly context: BuildContext,
  ) {}

  async attach(session: Session, { kernel, launcher, payload }: Job): Promise<void> {
    const { signal, progress } = this.context;
    const { machine, agent, modules } = session;
    if (!machine.can.debug) throw new UsageError(`--gdb needs QEMU, and the target is ${launcher.info.name}`);
    if (!kernel.vmlinux)
      progress.note("this kernel has no vmlinux, so gdb gets its functions' names but not their lines");
    const vmlinux = kernel.vmlinux ?? (await symbolsFromGuest(agent, kernel.toolchain, this.scratch, signal));
    const addresses = await functionAddresses([loader, ...reporters], vmlinux, kernel.toolchain, signal);
    const scripts = await buildKernelScripts(kernel, this.context);
    const port = await machine.can.debug();
    const settings = join(this.scratch, 'settings.json');
    const files = modules.all.map(({ name, file, buildDir, sourceDir }) => ({ name, file, buildDir, sourceDir }));
    const probe = payload.ownModules?.kernrig_probe;
    writeFileSync(
      settings,
      JSON.stringify({ socket: port.path, modules: files, probe, loader, reporters, addresses, scripts }),
    );

    const args = ['--quiet', '-iex', 'set auto-load off', vmlinux, '-x', packageFile('gdb', 'kernrig.py')];
    const start = ['-ex', `python attach(${JSON.stringify(settings)})`, '-ex', 'continue'];
    const interrupts = suspendInterruptHandlers();
    const { channel, exited } = spawnForeground(this.gdb, [...args, ...start], signal);
    this.#port = port;
    this.#modules = modules;
    this.#quit = exited.then(({ signal: by }) => {
      this.#attached = false;
      interrupts[Symbol.dispose]();
      // A gdb that was killed leaves its breakpoints in the guest, so the test cannot continue.
      if (by) session.halt({ type: 'stopped', fault: 'environment', why: `gdb was killed by ${by}` });
    });
    this.#over = Promise.race([this.#quit, machine.stopped]);

    const requests = createInterface(channel).on('error', () => {});
    this.#attached = await Promise.race([once(requests, 'line').then(() => true), this.#over.then(() => false)]);
    signal.throwIfAborted();
    if (!this.#attached) throw new EnvironmentError('gdb could not attach to the guest');
    requests.on('line', (text) => {
      const request: Request = JSON.parse(text);
      if ('loaded' in request) this.#accountedFor.add(request.loaded);
      else this.#commands = this.#commands.then(() => Promise.race([this.#serve(session, request.run), this.#over]));
      channel.write('\n');
    });
    channel.write('\n');
  }

  async beforeSteps(): Promise<void> {
    if (!this.hasSteps && this.line === undefined) return;
    await this.#pause(`set breakpoints, then "continue" runs the ${this.hasSteps ? 'test' : 'command'}`);
    // A `guest` command also resumes the machine, but only "continue" should start the steps.
    for (let seen: unknown; this.#attached && seen !== this.#commands; ) {
      seen = this.#commands;
      await seen;
      await Promise.race([this.#port?.resumed(), this.#over]);
    }
  }

  async interact(session: Session, _signal: AbortSignal, why?: string): Promise<void> {
    if (why) this.context.progress.note(why);
    if (this.line !== undefined) {
      const line = this.line;
      const run = this.#commands.then(async () => {
        this.status = await this.#run(session, line);
      });
      this.#commands = Promise.race([run, this.#over]).catch(() => {});
      await run;
    }
    this.#interacted = true;
    await this.#pause('"guest LINE" runs a command in the guest, and "quit" unloads the modules and ends');
    await this.#quit;
    await this.#commands;
  }

  paused(): boolean {
    return this.#attached && !this.#port?.running();
  }

  async detach(): Promise<void> {
    if (!this.#interacted) await this.#pause('the test has ended early; "quit" tells why');
    await this.#quit;
    await this.#port?.[Symbol.asyncDispose]();
  }

  async #run(session: Session, line: string): Promise<number> {
    this.#side ??= SideProcess.start(session.agent, 3);
    return shellStatus(await runWithPipes(await this.#side, session.shell, line));
  }

  async #serve(session: Session, line: string): Promise<void> {
    const hint = await this.#run(session, line).then((status) => status && `exit status ${status}`, errorText);
    await this.#pause(hint || undefined);
  }

  #noteMissingSymbols(): void {
    for (const { name, loads } of this.#modules?.symbols ?? []) {
      if (this.#accountedFor.has(name) || !loads.some((sections) => Object.keys(sections).length > 0)) continue;
      this.#accountedFor.add(name);
      this.context.progress.note(`gdb has no symbols for ${name}, because it did not see that load in ${loader}()`);
    }
  }

  /** Pauses the guest, which returns gdb to its prompt. */
  async #pause(hint?: string): Promise<void> {
    if (!this.#attached || this.context.signal.aborted) return;
    this.#noteMissingSymbols();
    if (hint) this.context.progress.note(hint);
    // Do not pause if gdb has quit in the meantime, because nothing would resume the machine.
    await Promise.race([this.#port?.pause(() => this.#attached), this.#over]);
  }
}
