import { basename } from 'node:path';
import type { ModuleNode } from './nodes.js';

// The system calls that probes are made of.

/** A step of a probe: a verb and its value, as a spec has them. */
export interface Call {
  verb: string;
  value: string | Record<string, unknown>;
  /** The path that it works on. */
  node?: string;
  /** The name of the descriptor that it needs. */
  fd?: string;
  /**
   * `set-up` is needed by all that follows. `plain` is what any program would do, and `harsh` what a careless
   * one might. A call without a role only serves those.
   */
  role?: 'set-up' | 'plain' | 'harsh';
  /** For `parallel`: the calls of each thread, and how often it makes them. */
  race?: { threads: Record<string, Call[]>; times: number };
}

/** A call that waits for data or room is interrupted after this time. */
const patience = '100ms';

/** Makes the calls on one descriptor of a node. */
export class Descriptor {
  readonly #fd: string;

  constructor(
    readonly node: ModuleNode,
    suffix = '',
    private readonly wait = patience,
  ) {
    this.#fd = `${basename(node.path).trim()}${suffix}`;
  }

  #call(verb: string, value: object, role?: Call['role']): Call {
    return { verb, value: { fd: this.#fd, ...value }, node: this.node.path, fd: this.#fd, role };
  }

  open(...flags: string[]): Call {
    const { path } = this.node;
    return { verb: 'open', value: { path, flags, as: this.#fd, wait: this.wait }, node: path };
  }

  /** Opens, makes some calls and closes. */
  with(flags: string[], ...calls: Call[]): Call[] {
    return [this.open(...flags), ...calls, this.close()];
  }

  close(): Call {
    return this.#call('close', {});
  }

  read(value: { count: number; offset?: bigint; address?: number }): Call {
    return this.#call('read', { ...value, wait: this.wait }, 'harsh');
  }

  write(value: { data?: string; hex?: string; count?: number; offset?: bigint; address?: number }): Call {
    return this.#call('write', { ...value, wait: this.wait }, 'harsh');
  }

  plainRead(): Call {
    return { ...this.read({ count: 4096 }), role: 'plain' };
  }

  plainWrite(): Call {
    return { ...this.write({ data: '1\n' }), role: 'plain' };
  }

  /** A read that only looks at what a write did. */
  readBack(offset?: bigint): Call {
    return { ...this.read({ count: 8192, offset }), role: undefined };
  }

  lseek(offset: bigint, whence = 'set'): Call {
    return this.#call('lseek', { offset, whence });
  }

  poll(wait: string, events = ['in']): Call {
    return this.#call('poll', { events, wait });
  }
}

/** Lets timers and workers run. */
export const pause: Call = { verb: 'run', value: 'sleep 1' };

/** The descriptor that a call opens, if it opens one. */
export function opens({ verb, value }: Call): unknown {
  return verb === 'open' && typeof value === 'object' ? value.as : undefined;
}

/** The same for all calls of one verb on one node. */
export function sortOf({ node, verb }: Call): string {
  return `${verb} ${node}`;
}

/** Some of a list of calls, in order, with the set-up and the opens that they need. */
export function withNeeds(all: readonly Call[], chosen: readonly Call[]): Call[] {
  const needed = new Set(chosen);
  for (const call of chosen) {
    const before = all.slice(0, all.indexOf(call));
    const opening = call.fd === undefined ? undefined : before.findLast((it) => opens(it) === call.fd);
    if (opening) needed.add(opening);
  }
  const nodes = new Set([undefined, ...[...needed].map(({ node }) => node)]);
  return all.filter((call) => needed.has(call) || (call.role === 'set-up' && nodes.has(call.node)));
}

/** A list less some calls, and less those whose descriptor is then never opened. */
export function without(all: readonly Call[], unwanted: (call: Call) => boolean): Call[] {
  const opened = new Set<unknown>([undefined]);
  return all.filter((call) => !unwanted(call) && opened.add(opens(call)).has(call.fd));
}
