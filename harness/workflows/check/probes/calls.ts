import { basename } from 'node:path';
import type { ModuleNode } from '../interfaces/nodes.js';

/** A step of a probe: a verb and its value, as a suite would write them. */
export interface ProbeCall {
  verb: string;
  value: string | Record<string, unknown>;
  /** The path that the call works on. */
  node?: string;
  /** Whether the answer comes from the kernel's own code, and so earns the module no advice. */
  kernelServes?: boolean;
  /** The name of the descriptor that the call needs. */
  fd?: string;
  /** The names of other things that it needs, such as the result of an earlier ioctl. */
  needs?: string[];
  /** Whether the call may rightly take as long as a load. */
  long?: true;
  /**
   * All later calls need a `set-up` call. A `plain` call is one that any program would make, and a `harsh` call is one
   * that a careless program might make. A call without a role only supports the others.
   */
  role?: 'set-up' | 'plain' | 'harsh';
  /** For `parallel`: the calls of each thread, and how often it makes them. */
  race?: { threads: Record<string, ProbeCall[]>; times: number };
  /** For `interleave`: the calls of each thread, and the most schedules to try. */
  turns?: { threads: Record<string, ProbeCall[] | 'background'>; schedules: number };
}

/** A test that needs no knowledge of its module. */
export interface Probe {
  name: string;
  calls: ProbeCall[];
  /** Further keys for the generated test. */
  keys?: {
    leftovers?: boolean;
    faults?: string[] | Record<string, number>;
    leaks?: string;
    uninitialized?: boolean;
    findings?: { allow: object[] };
  };
}

/** A call that waits for data or room is interrupted after this time. */
export const defaultWait = '100ms';

/** Builds the calls on one descriptor of a node. */
export class ProbeFile<Node extends Pick<ModuleNode, 'path' | 'port' | 'own'> = ModuleNode> {
  readonly fd: string;

  constructor(
    readonly node: Node,
    suffix = '',
    private readonly wait = defaultWait,
  ) {
    this.fd = `${basename(node.path).trim()}${suffix}`;
  }

  #call(verb: string, value: object, role?: ProbeCall['role']): ProbeCall {
    return {
      verb,
      value: { fd: this.fd, ...value },
      node: this.node.path,
      fd: this.fd,
      role,
      kernelServes: !(this.node.own ?? true),
    };
  }

  open(...flags: string[]): ProbeCall {
    const { path, port } = this.node;
    if (port) return { verb: 'connect', value: { ...port, as: this.fd, wait: '1s' }, node: path };
    return { verb: 'open', value: { path, flags, as: this.fd, wait: this.wait }, node: path };
  }

  /** Wraps calls in an open and a close. */
  with(flags: string[], ...calls: ProbeCall[]): ProbeCall[] {
    return [this.open(...flags), ...calls, this.close()];
  }

  close(): ProbeCall {
    return this.#call('close', {});
  }

  read(value: { count: number; offset?: bigint; address?: number }): ProbeCall {
    return this.#call('read', { ...value, wait: this.wait }, 'harsh');
  }

  write(value: { data?: string; hex?: string; count?: number; offset?: bigint; address?: number }): ProbeCall {
    return this.#call('write', { ...value, wait: this.wait }, 'harsh');
  }

  plainRead(): ProbeCall {
    return { ...this.read({ count: 4096 }), role: 'plain' };
  }

  plainWrite(): ProbeCall {
    return { ...this.write({ data: '1\n' }), role: 'plain' };
  }

  /** A read that only checks the effect of a write. */
  readBack(offset?: bigint): ProbeCall {
    return { ...this.read({ count: 8192, offset }), role: undefined };
  }

  lseek(offset: bigint, whence = 'set'): ProbeCall {
    return this.#call('lseek', { offset, whence });
  }

  poll(wait: string, events = ['in']): ProbeCall {
    return this.#call('poll', { events, wait });
  }
}

/** Lets timers and workers run. */
export const pause: ProbeCall = { verb: 'run', value: 'sleep 1' };

/** A shell line that works on `node`, and may fail. */
export const commandCall = (line: string, node: string): ProbeCall => ({
  verb: 'run',
  value: `set +e; ${line}; true`,
  node,
  role: 'harsh',
});

/** The name that a call gives to its descriptor, mapping or result. */
export function givenName({ value }: ProbeCall): string | undefined {
  return typeof value === 'object' ? (value.as as string | undefined) : undefined;
}

export const namesUsedBy = ({ fd, needs = [] }: ProbeCall): string[] => (fd === undefined ? needs : [fd, ...needs]);

/** Tries the schedules of two threads at the module's memory accesses. */
export function interleaved(threads: NonNullable<ProbeCall['turns']>['threads'], schedules: number): ProbeCall {
  const calls = Object.values(threads).flatMap((it) => (it === 'background' ? [] : it));
  const needs = calls.flatMap(namesUsedBy).filter((name) => !calls.some((call) => givenName(call) === name));
  const nodes = calls.flatMap(({ node }) => node ?? []);
  return { verb: 'interleave', value: {}, turns: { threads, schedules }, needs, node: nodes[0], role: 'harsh' };
}

const threadsOf = ({ turns }: ProbeCall): ProbeCall[] =>
  Object.values(turns?.threads ?? {}).flatMap((it) => (it === 'background' ? [] : it));

/** Equal for all calls of one verb on one node, and of one command if the verb has commands. */
export function callKey({ node, verb, value }: ProbeCall): string {
  const command = typeof value === 'object' ? (value.request ?? value.command) : undefined;
  return `${verb} ${node}${command === undefined ? '' : ` ${command}`}`;
}

/** Returns the chosen calls in order, with the set-up and the opens that they need. */
export function withPrerequisites(all: readonly ProbeCall[], chosen: readonly ProbeCall[]): ProbeCall[] {
  const needed = new Set(chosen);
  const gives = (call: ProbeCall, name: string): boolean =>
    [call, ...threadsOf(call)].some((it) => givenName(it) === name);
  // The loop also visits the calls that it adds.
  for (const call of needed) {
    const before = all.slice(0, all.indexOf(call));
    for (const name of namesUsedBy(call)) needed.add(before.findLast((it) => gives(it, name)) ?? call);
  }
  const nodes = new Set([
    undefined,
    ...[...needed].flatMap((call) => [call, ...threadsOf(call)]).map(({ node }) => node),
  ]);
  return all.filter((call) => needed.has(call) || (call.role === 'set-up' && nodes.has(call.node)));
}

/** Removes the unwanted calls, and any call whose descriptor is then never opened. */
export function dropCalls(all: readonly ProbeCall[], unwanted: (call: ProbeCall) => boolean): ProbeCall[] {
  const opened = new Set<unknown>();
  return all.filter((call) => {
    if (unwanted(call) || !namesUsedBy(call).every((name) => opened.has(name))) return false;
    for (const each of [call, ...threadsOf(call)]) opened.add(givenName(each));
    return true;
  });
}
