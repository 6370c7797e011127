import type { Agent } from '../../agent/agent.js';
import type { Reply } from '../../agent/connection.js';
import { errnoName, errnos } from '../../agent/errno.js';
import { workers } from '../../agent/protocol.js';
import type { BuiltModule } from '../../build/modules/modules.js';
import type { ModuleSymbols } from '../../findings/report.js';
import type { Note } from '../../results/notes.js';
import type { Failure } from '../../results/results.js';
import type { ModuleParams, ModuleSpec } from '../../spec/suite/payload.js';

/** A built module, with the suite's settings for it. */
export interface SuiteModule extends BuiltModule, Pick<ModuleSymbols, 'readKernelSource'> {
  params: ModuleParams;
  load: boolean;
  /** The entry of the suite's `modules` that built it. One of the kernel's own modules has none. */
  spec?: ModuleSpec;
}

type UnloadFailure = Pick<Failure, 'kind' | 'module' | 'errno'> & { message: string };

/** The kernel treats `-` and `_` in a name as the same. */
export const kernelName = (name: string): string => name.replace(/\.ko$/, '').replaceAll('-', '_');

/** A module's path in the guest, which a `run` step may give to insmod. */
export const guestPathOf = ({ name }: Pick<BuiltModule, 'name'>): string => `/lib/modules/${name}.ko`;

/** Parameters as finit_module() takes them. */
export const parameterText = (params: ModuleParams): string =>
  Object.entries(params)
    .map(([key, value]) => `${key}="${value}"`)
    .join(' ');

/** A suite's modules on one machine. */
export class GuestModules {
  readonly symbols: ModuleSymbols[];

  constructor(
    private readonly agent: Agent,
    readonly all: readonly SuiteModule[],
  ) {
    this.symbols = all.map(({ name, file, sourceDir, buildDir, readKernelSource }) => ({
      ...{ name, file, sourceDir, buildDir, readKernelSource },
      loads: [],
    }));
  }

  /** Loads a module with the suite's parameters and then `extra`, and records the addresses of its sections. */
  async load(name: string, extra: ModuleParams = {}, worker: number = workers.admin): Promise<Reply> {
    const module = this.all.find((it) => it.name === name) as SuiteModule;
    const params = parameterText({ ...module.params, ...extra });
    const reply = await this.agent.call(worker, { op: 'load', data: [name, guestPathOf(module), params] });
    const sections = [...reply.data.toString().matchAll(/^(\S+) (0x[0-9a-f]+)$/gm)].map(([, section, address]) => [
      section,
      BigInt(address as string),
    ]);
    this.symbols.find((it) => it.name === name)?.loads.push(Object.fromEntries(sections));
    return reply;
  }

  unload(name: string, worker: number = workers.admin): Promise<Reply> {
    return this.agent.call(worker, { op: 'unload', data: [name] });
  }

  /**
   * Unloads the suite's modules, however they were loaded, newest first. Returns the failure if one does not unload.
   */
  async unloadAll(notes: Note[]): Promise<UnloadFailure | undefined> {
    const [only, another] = this.all;
    if (!only) return undefined;
    // /proc/modules is slow to read under emulation. With one module it is needed only to explain a failure.
    if (!another && [0, errnos.ENOENT].includes((await this.unload(only.name)).errno)) return undefined;
    const loaded = await this.agent.readText('/proc/modules');
    if (loaded === undefined)
      return { kind: 'unchecked', message: 'cannot read /proc/modules, so the modules cannot be unloaded' };
    for (const [name = '', , references, users = ''] of loaded.split('\n').map((line) => line.split(' '))) {
      if (!this.all.some((it) => it.name === name)) continue;
      if (users.includes('[permanent]')) {
        notes.push({
          code: 'unchecked',
          text: `${name} has no exit function, so it was not unloaded and not checked for leaks`,
        });
        continue;
      }
      const { errno } = await this.unload(name);
      if (errno === 0) continue;
      const why =
        errno === errnos.EAGAIN
          ? `its reference count is still ${references} after every process has ended`
          : errnoName(errno);
      return { kind: 'unload', module: name, errno: errnoName(errno), message: `${name} cannot be unloaded: ${why}` };
    }
    return undefined;
  }
}
