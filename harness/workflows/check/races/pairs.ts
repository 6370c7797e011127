import { conflictingSites, isCall, type Trace } from '../../../run/probe/trace.js';
import { callKey } from '../probes/calls.js';
import { type Call, leftOpen, normalized, type Program, renamed, undoing } from '../search/program.js';

// Chooses the pairs of calls whose schedules `check` searches.

/** A call with what it did when it ran alone. The call is the last of the program. */
export interface TracedCall {
  program: Program;
  trace: Trace;
  /** Whether some of its code runs only once after a load. */
  once: boolean;
}

/** Two calls that race, between the calls that lead up to them and those that clean up. */
export interface Pair {
  before: Program;
  calls: Call[];
  after: Program;
}

const [mostPerCall, mostCalls, mostWarmUps] = [3, 40, 2];
/** These calls are too slow to be made hundreds of times. */
const slow = ['fork', 'mount', 'umount', 'connect'];

export const lastOf = (program: Program): Call => program.at(-1) as Call;

/** The programs whose last call may race. A close is added for each open. */
export function candidates(programs: Program[]): Program[] {
  const quick = programs.filter(
    (it) => it.length > 0 && it.length <= 12 && !it.some(({ verb }) => slow.includes(verb)),
  );
  const opens = new Map(
    quick.flat().flatMap((call): [unknown, Call][] => (call.verb === 'open' ? [[call.node, call]] : [])),
  );
  const closes = [...opens.values()].map((open) => [open, undoing(open) as Call]);
  return [...new Map([...quick, ...closes].map((it) => [JSON.stringify(it), it])).values()].slice(0, 4 * mostCalls);
}

const writesIn = ({ trace }: TracedCall): number =>
  new Set(trace.accesses.filter(({ ranges }) => ranges.some(({ write }) => write)).map(({ site }) => site)).size;

/** Keeps the few ways of each call that write the most, as long as each runs some code that the others do not. */
export function distinct(all: TracedCall[]): TracedCall[] {
  const taken = new Map<string, { count: number; sites: Set<string> }>();
  const adds = ({ program, trace, once }: TracedCall): boolean => {
    const key = callKey(lastOf(program));
    const { count, sites } = taken.get(key) ?? { count: 0, sites: new Set<string>() };
    const own = trace.accesses.filter(({ ranges }) => ranges.length > 0).map(({ site }) => site);
    if ((count >= mostPerCall && !once) || own.every((site) => sites.has(site))) return false;
    taken.set(key, { count: count + 1, sites: new Set([...sites, ...own]) });
    return true;
  };
  const ranked = all.toSorted((a, b) => writesIn(b) - writesIn(a) || a.program.length - b.program.length);
  return ranked.filter(adds).slice(0, mostCalls);
}

function touchSameMemory(one: TracedCall, other: TracedCall): boolean {
  const second = other.trace.accesses.map((access) => ({ ...access, actor: 1 }));
  return conflictingSites([...one.trace.accesses, ...second]).size > 0;
}

export function pairOf(before: Program, ...calls: Call[]): Pair | undefined {
  const valid = normalized(before);
  const whole = normalized([...valid, ...calls]);
  return whole.length === valid.length + calls.length ? { before: valid, calls, after: leftOpen(whole) } : undefined;
}

/** The ways in which two calls can race. The first ones need no other call before them. */
export interface Contest {
  keys: string[];
  plain: Pair[];
  /** After a call that writes the same memory, and so may give the two something to fight over. */
  warmed: Pair[];
  once: boolean;
}

function contestOf(one: TracedCall, other: TracedCall, warmUps: TracedCall[]): Contest {
  const opensOrCloses = [one, other].some(({ program }) => ['open', 'close'].includes(lastOf(program).verb));
  const shares = lastOf(one.program).node === lastOf(other.program).node && !opensOrCloses;
  const ways = (warmUp: Program): Pair[] =>
    [renamed(other.program, 'b'), ...(shares ? [other.program] : [])].flatMap(
      (second) =>
        pairOf([...one.program.slice(0, -1), ...second.slice(0, -1), ...warmUp], lastOf(one.program), lastOf(second)) ??
        [],
    );
  return {
    keys: [one, other].map(({ program }) => callKey(lastOf(program))),
    plain: ways([]),
    warmed: warmUps.flatMap(({ program }) => ways(program)),
    once: one.once || other.once,
  };
}

/** Pairs the calls that touched the same memory, and then those of one node, whose objects may have moved meanwhile. */
export function contestsOf(calls: TracedCall[]): Contest[] {
  const rivals = new Map(calls.map((one) => [one, calls.filter((other) => touchSameMemory(one, other))]));
  const changesState = (it: TracedCall): boolean =>
    !['open', 'close'].includes(lastOf(it.program).verb) &&
    it.trace.accesses.some((access) => !isCall(access) && access.ranges[0]?.write);
  const all = calls.flatMap((one, index) =>
    calls.slice(index).flatMap((other) => {
      const meet = rivals.get(one)?.includes(other) ?? false;
      const isNear = lastOf(one.program).node === lastOf(other.program).node && writesIn(one) + writesIn(other) > 0;
      const warmUps = calls.filter(
        (it) => changesState(it) && [one, other].some((own) => rivals.get(own)?.includes(it)),
      );
      const isFar = ({ program }: TracedCall): number => Number(lastOf(program).node !== lastOf(one.program).node);
      const nearestFirst = (a: TracedCall, b: TracedCall): number => isFar(a) - isFar(b);
      return meet || isNear
        ? { meet, contest: contestOf(one, other, warmUps.sort(nearestFirst).slice(0, mostWarmUps)) }
        : [];
    }),
  );
  return all.sort((a, b) => Number(b.meet) - Number(a.meet)).map(({ contest }) => contest);
}
