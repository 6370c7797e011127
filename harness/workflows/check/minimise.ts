import { type ProbeCall, withPrerequisites } from './probes/calls.js';

/** Delta debugging: tries to remove each part in turn, and halves the parts when none can be removed. */
export async function shrink<Item>(
  all: readonly Item[],
  stillShows: (some: Item[]) => Promise<boolean>,
  mayGoOn: () => boolean,
): Promise<Item[]> {
  let items = [...all];
  for (let parts = 2; items.length > 0 && mayGoOn(); ) {
    const size = Math.ceil(items.length / parts);
    let shrunk = false;
    for (let end = items.length; end > 0 && !shrunk && mayGoOn(); end -= size) {
      const fewer = [...items.slice(0, Math.max(end - size, 0)), ...items.slice(end)];
      shrunk = await stillShows(fewer);
      if (shrunk) items = fewer;
    }
    if (!shrunk && size === 1) break;
    parts = shrunk ? Math.max(parts - 1, 2) : parts * 2;
  }
  return items;
}

/**
 * Finds the fewest calls that still show a defect, and returns the result of `attempt` for them. `attempt` returns
 * undefined if the defect does not show. `culprit` is the call during which it showed, if there is one.
 */
export async function minimise<Shown>(
  all: readonly ProbeCall[],
  culprit: ProbeCall | undefined,
  attempt: (calls: ProbeCall[]) => Promise<Shown | undefined>,
  mostAttempts: number,
): Promise<Shown | undefined> {
  const last = culprit ? [culprit] : [];
  let suspects = all.slice(0, culprit && all.indexOf(culprit)).filter(({ role }) => role !== 'set-up');
  let best: Shown | undefined;
  const tried = new Set<string>();

  async function keep(some: ProbeCall[]): Promise<boolean> {
    const calls = withPrerequisites(all, [...some, ...last]);
    const key = calls.map((call) => all.indexOf(call)).join();
    if (tried.has(key) || tried.size >= mostAttempts || calls.length === all.length) return false;
    tried.add(key);
    const shown = await attempt(calls);
    if (shown) [best, suspects] = [shown, some];
    return shown !== undefined;
  }

  // Most defects need only their own call, the call before it, or the first plain call.
  if (await keep([])) return best;
  const guesses = culprit ? [suspects.slice(-1), suspects.slice(-4)] : [suspects.filter((it) => it.role).slice(0, 1)];
  for (const guess of guesses) if (await keep(guess)) break;
  if (!best && culprit) await keep(suspects);

  await shrink(suspects, keep, () => tried.size < mostAttempts);
  return best;
}
