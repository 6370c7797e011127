import { type Role, roles } from '../../build/modules/instrument/roles.js';
import type { CodeMap } from './code-map.js';
import type { ProbeEvent } from './commands.js';

/** A place at which an actor can be paused: the `nth` time that it comes to a site, from 1. */
export interface SwitchPoint {
  site: string;
  nth: number;
}

/** A load, a store or a call into the kernel. */
export interface Access extends SwitchPoint {
  actor: number;
  role: Role;
  /** A call may touch two ranges, or none. */
  ranges: { address: number; size: number; write: boolean }[];
  /** The exclusive locks that the actor holds. */
  locks: number[];
  /** The module's variable at the first range. */
  variable?: string;
}

/** What two actors did in one schedule, in order. */
export interface Trace {
  accesses: Access[];
  /** Where the turn changed early. `index` is that of the next access, and `site` is where `actor` stopped. */
  switches: { index: number; actor: number; site?: string; planned: boolean }[];
  /** Whether a loop had more accesses than were recorded. */
  partial: boolean;
}

/** Every kernel address has the same top bits. */
const shorten = (address: bigint): number => Number(BigInt.asUintN(48, address));
const moduleArea = 0xffffffffn;

export function traceOf(events: readonly ProbeEvent[], map: CodeMap): Trace {
  const trace: Trace = { accesses: [], switches: [], partial: false };
  const visits = new Map<number, number>();
  const held: number[][] = [[], []];
  for (const { type, site: address, actor, detail, a, b } of events) {
    const site = map.nameOf(address);
    const range = { address: shorten(a), size: Number(b), write: type === 'write' };
    if (type === 'lost') trace.partial = true;
    if (type === 'alsoRead') trace.accesses.findLast((it) => it.actor === actor)?.ranges.push(range);
    if (type === 'switch' || type === 'blocked')
      trace.switches.push({ index: trace.accesses.length, actor, site, planned: type === 'switch' });
    if ((type !== 'read' && type !== 'write') || site === undefined) continue;
    const [role, locks] = [roles[detail] as Role, held[actor] ?? []];
    const nth = (visits.get(2 * address + actor) ?? 0) + 1;
    visits.set(2 * address + actor, nth);
    const variable = a >> 32n === moduleArea ? map.nameOf(Number(a & moduleArea))?.replace(/\+0x0$/, '') : undefined;
    trace.accesses.push({ actor, site, nth, role, ranges: a === 0n ? [] : [range], locks, variable });
    if (role === 'lock' || role === 'spin') held[actor] = [...locks, range.address];
    if (role === 'unlock') held[actor] = locks.filter((lock) => lock !== range.address);
  }
  return trace;
}

export const isCall = ({ role }: Access): boolean => !['plain', 'marked', 'entry'].includes(role);

const isLocking = ({ role }: Access): boolean => ['lock', 'spin', 'readSpin', 'unlock'].includes(role);

/** Whether the order of two accesses may matter. Under a common lock, only the order of taking that lock does. */
export function conflict(one: Access, other: Access): boolean {
  if (one.actor === other.actor || one.locks.some((lock) => other.locks.includes(lock))) return false;
  if (isLocking(one) && isLocking(other) && [one, other].some(({ role }) => role === 'unlock')) return false;
  return one.ranges.some((x) =>
    other.ranges.some((y) => (x.write || y.write) && x.address < y.address + y.size && y.address < x.address + x.size),
  );
}

export const siteKey = ({ actor, site }: Pick<Access, 'actor' | 'site'>): string => `${actor} ${site}`;

const [granule, longestRange] = [64, 2 ** 14];

/** The `siteKey` of each access that conflicts with another. */
export function conflictingSites(accesses: readonly Access[]): Set<string> {
  const near = new Map<number, Map<string, Access>>();
  const sites = new Set<string>();
  for (const access of accesses) {
    for (const { address, size } of access.ranges) {
      const key = `${siteKey(access)} ${address} ${access.locks}`;
      for (let at = Math.floor(address / granule); at * granule < address + Math.min(size, longestRange); at++) {
        const others = near.get(at) ?? new Map<string, Access>();
        if (others.has(key)) continue;
        for (const other of others.values())
          if (conflict(access, other)) sites.add(siteKey(access)).add(siteKey(other));
        near.set(at, others.set(key, access));
      }
    }
  }
  return sites;
}
