import { type Access, conflictingSites, isCall, type SwitchPoint, siteKey, type Trace } from '../probe/trace.js';

/** The actor `first` runs until the first switch point, the other until the second, and then each to its end. */
export interface Schedule {
  first: number;
  switches: SwitchPoint[];
}

const mostSwitches = 2;

/** Writes a schedule as `--order` takes it: `a@put+0x4c:1,b@get+0x10:2`, or `a@end` if a runs to its end first. */
export function formatSchedule({ first, switches }: Schedule, names: readonly string[]): string {
  const points = switches.length > 0 ? switches.map(({ site, nth }) => `${site}:${nth}`) : ['end'];
  return points.map((point, index) => `${names[(first + index) % 2]}@${point}`).join();
}

export function parseSchedule(text: string, names: readonly string[]): Schedule | undefined {
  const switches = [...text.matchAll(/@([^@,]+\+0x[\da-f]+):([1-9]\d{0,5})/g)].map(([, site = '', nth]) => ({
    site,
    nth: Number(nth),
  }));
  const fitting = [0, 1].map((first) => ({ first, switches })).find((it) => formatSchedule(it, names) === text);
  return switches.length <= mostSwitches ? fitting : undefined;
}

const wakes = ({ role }: Access): boolean => ['arm', 'raise', 'queue', 'queueDelayed', 'other'].includes(role);

/**
 * Chooses schedules from the traces of earlier ones: those with no switch, then with one, then with two. A switch is
 * tried only where it can change the order of two accesses that conflict.
 */
export class ScheduleSearch {
  /** The `siteKey` of each access that had a conflict in any trace. */
  readonly shared = new Set<string>();
  /** The actors that have entered the modules. */
  readonly seen = new Set<number>();
  /** Whether some points of a long loop are unknown. */
  partial = false;
  readonly #traces: { schedule: Schedule; trace: Trace }[] = [];
  readonly #tried = new Set<string>();
  /** Whether the background has nothing to do until actor 0 gives it something. */
  #dormant = false;

  constructor(private readonly hasBackground = false) {}

  learn(schedule: Schedule, trace: Trace): void {
    for (const site of conflictingSites(trace.accesses)) this.shared.add(site);
    for (const { actor } of trace.accesses) this.seen.add(actor);
    this.partial ||= trace.partial;
    if (this.hasBackground && schedule.first === 1 && schedule.switches.length === 0)
      this.#dormant = trace.accesses[0]?.actor !== 1;
    if (schedule.switches.length < mostSwitches) this.#traces.push({ schedule, trace });
  }

  /** The next schedules, which do not depend on each other. There are none once all have been tried. */
  next(most: number): Schedule[] {
    for (let depth = 0; depth <= mostSwitches; depth++) {
      const chosen: Schedule[] = [];
      for (const schedule of this.#candidates(depth)) {
        const key = JSON.stringify(schedule);
        if (chosen.length === most) break;
        if (this.#tried.has(key)) continue;
        this.#tried.add(key);
        chosen.push(schedule);
      }
      if (chosen.length > 0) return chosen;
    }
    return [];
  }

  /** A loop's first round comes before its later ones, which seldom show anything new. */
  #candidates(depth: number): Schedule[] {
    if (depth === 0) return [0, 1].map((first) => ({ first, switches: [] }));
    const parents = this.#traces.filter(({ schedule }) => schedule.switches.length === depth - 1);
    const rounds = ({ switches }: Schedule): number => switches.reduce((sum, { nth }) => sum + nth, 0);
    return parents
      .flatMap(({ schedule: { first, switches }, trace }) =>
        this.#pointsIn(trace, (first + depth - 1) % 2, depth).map(({ site, nth }) => ({
          first,
          switches: [...switches, { site, nth }],
        })),
      )
      .sort((a, b) => rounds(a) - rounds(b));
  }

  /** The accesses of `actor` before which a further switch is worth trying. */
  #pointsIn({ accesses, switches }: Trace, actor: number, depth: number): Access[] {
    const start = depth === 1 ? 0 : switches.find(({ planned }) => planned)?.index;
    const points: Access[] = [];
    // The second switch must follow an access that matters, or it only undoes the first.
    let [matters, wrote, awake] = [depth === 1, false, !this.#dormant || actor === 1];
    // Once the paused actor has nothing left to do, there is nothing to switch back to.
    const end = depth === 1 ? accesses.length : accesses.findLastIndex((it) => it.actor !== actor);
    for (const access of start === undefined ? [] : accesses.slice(start, Math.max(end, 0))) {
      if (access.actor !== actor) continue;
      const isShared = this.shared.has(siteKey(access));
      // A call such as misc_deregister() may keep the other actor out, which no address shows.
      const mayBar = wrote && access.role === 'other';
      if (matters && awake && (isShared || mayBar)) points.push(access);
      matters ||= isShared;
      awake ||= isCall(access) && wakes(access);
      wrote = isShared ? wrote || access.ranges.some(({ write }) => write) : wrote && !mayBar;
    }
    return points;
  }
}
