import type { Agent } from '../../agent/agent.js';
import type { Request } from '../../agent/connection.js';
import { ownSlot, workers } from '../../agent/protocol.js';
import { mustSucceed } from '../../agent/side-process.js';
import { inOut, ioctlCall, openCall } from '../../agent/syscall.js';

// The host's copy of the commands and events in guest/probe/probe.h.

const probeFile = '/sys/kernel/debug/kernrig_probe';
const commands = ['mark', 'fill', 'plan', 'join', 'end', 'finish'] as const;

const eventTypes = [
  ...(['mark', 'edge', 'compare', 'constant', 'userRead', 'userWrite', 'text', 'allocation'] as const),
  ...(['read', 'write', 'alsoRead', 'switch', 'blocked', 'lost'] as const),
];

export interface ProbeEvent {
  type: (typeof eventTypes)[number];
  /** The low half of an address in a module's code. */
  site: number;
  actor: number;
  detail: number;
  a: bigint;
  b: bigint;
}

const eventSize = 24;

export function parseEvents(bytes: Buffer): ProbeEvent[] {
  return Array.from({ length: Math.floor(bytes.length / eventSize) }, (_, index) => {
    const at = index * eventSize;
    return {
      site: bytes.readUInt32LE(at),
      type: eventTypes[bytes.readUInt8(at + 4)] ?? 'lost',
      actor: bytes.readUInt8(at + 5),
      detail: bytes.readUInt16LE(at + 6),
      a: bytes.readBigUInt64LE(at + 8),
      b: bytes.readBigUInt64LE(at + 16),
    };
  });
}

/** Splits events at each mark. A group ends with its mark, and the events after the last mark are dropped. */
export function betweenMarks(events: ProbeEvent[]): ProbeEvent[][] {
  const ends = events.flatMap(({ type }, index) => (type === 'mark' ? index + 1 : []));
  return ends.map((end, index) => events.slice(ends[index - 1] ?? 0, end));
}

/** Takes the events so far. The router reads them, so this works while every worker is stuck. */
export async function takeEvents(agent: Agent): Promise<ProbeEvent[]> {
  return parseEvents((await agent.call(workers.router, { op: 'get', data: [probeFile] })).data);
}

/** Lets a worker and its threads send commands. */
export async function openProbe(agent: Agent, worker: number): Promise<void> {
  await mustSucceed(`open ${probeFile}`, agent.call(worker, openCall(ownSlot, probeFile, 0)));
}

export const command = (name: (typeof commands)[number], arg: number | Buffer = 0): Request =>
  ioctlCall(ownSlot, 0x6b00 + commands.indexOf(name), typeof arg === 'number' ? arg : inOut(arg.length, arg));

/** A schedule with the addresses of one load. See `struct plan`. */
export interface Plan {
  first: number;
  backgroundMs?: number;
  switches: { site: number; nth: number }[];
}

export function planCommand({ first, backgroundMs = 0, switches }: Plan): Request {
  // Callbacks that had no turn in the schedule get one at its end.
  const linger = Number(first === 0 && switches.length === 0);
  const words = new Uint32Array(4 + 3 * 4);
  words.set([first, backgroundMs, linger, switches.length]);
  words.set(
    switches.flatMap(({ site, nth }, index) => [(first + index) % 2, site, nth]),
    4,
  );
  return command('plan', Buffer.from(words.buffer));
}

/** A `patient` actor may be idle between its steps, or may start processes. */
export const joinCommand = (actor: number, patient = false): Request => command('join', actor + (patient ? 2 : 0));
