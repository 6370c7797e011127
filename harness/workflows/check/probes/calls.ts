import { basename } from 'node:path';
import type { ModuleNode } from '../nodes.js';

/** A step of a probe: a verb and its value, as a suite would write them. */
export interface ProbeCall {
  verb: string;
  value: string | Record<string, unknown>;
  /** The path that the call works on. */
  node?: string;
  /** The name of the descriptor that the call needs. */
  fd?: string;
  /**
   * All later calls need a `set-up` call. A `plain` call is one that any program would make, and a `harsh` call is one
   * that a careless program might make. A call without a role only supports the others.
   */
  role?: 'set-up' | 'plain' | 'harsh';
  /** For `parallel`: the calls of each thread, and how often it makes them. */
  race?: { threads: Record<string, ProbeCall[]>; times: number };
}

/** A call that waits for data or room is interrupted after this time. */
const defaultWait = '100ms';

/** Builds the calls on one descriptor of a node. */
export class ProbeFile {
  readonly #fd: string;

  constructor(
    readonly node: ModuleNode,
    suffix = '',
    private readonly wait = defaultWait,
  ) {
    this.#fd = `${basename(node.path).trim()}${suffix}`;
  }

  #call(verb: string, value: object, role?: ProbeCall['role']): ProbeCall {
    return { verb, value: { fd: this.#fd, ...value }, node: this.node.path, fd: this.#fd, role };
  }

  open(...flags: string[]): ProbeCall {
    const { path } = this.node;
    return { verb: 'open', value: { path, flags, as: this.#fd, wait: this.wait }, node: path };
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

function openedBy({ verb, value }: ProbeCall): unknown {
  return verb === 'open' && typeof value === 'object' ? value.as : undefined;
}

/** Equal for all calls of one verb on one node. */
export function callKey({ node, verb }: ProbeCall): string {
  return `${verb} ${node}`;
}

/** Returns the chosen calls in order, with the set-up and the opens that they need. */
export function withPrerequisites(all: readonly ProbeCall[], chosen: readonly ProbeCall[]): ProbeCall[] {
  const needed = new Set(chosen);
  for (const call of chosen) {
    const before = all.slice(0, all.indexOf(call));
    const opening = call.fd === undefined ? undefined : before.findLast((it) => openedBy(it) === call.fd);
    if (opening) needed.add(opening);
  }
  const nodes = new Set([undefined, ...[...needed].map(({ node }) => node)]);
  return all.filter((call) => needed.has(call) || (call.role === 'set-up' && nodes.has(call.node)));
}

/** Removes the unwanted calls, and any call whose descriptor is then never opened. */
export function dropCalls(all: readonly ProbeCall[], unwanted: (call: ProbeCall) => boolean): ProbeCall[] {
  const opened = new Set<unknown>([undefined]);
  return all.filter((call) => !unwanted(call) && opened.add(openedBy(call)).has(call.fd));
}
