import { type Call, withNeeds } from './calls.js';

/**
 * Looks for the fewest calls that still show a defect, and returns what `attempt` gave for those. It gives
 * nothing for calls that do not show it. `culprit` is the call during which it showed, if there is one.
 */
export async function narrow<Shown>(
  all: readonly Call[],
  culprit: Call | undefined,
  attempt: (calls: Call[]) => Promise<Shown | undefined>,
  mostAttempts: number,
): Promise<Shown | undefined> {
  const last = culprit ? [culprit] : [];
  let suspects = all.slice(0, culprit && all.indexOf(culprit)).filter(({ role }) => role !== 'set-up');
  let best: Shown | undefined;
  const tried = new Set<string>();

  async function keep(some: Call[]): Promise<boolean> {
    const calls = withNeeds(all, [...some, ...last]);
    const key = calls.map((call) => all.indexOf(call)).join();
    if (tried.has(key) || tried.size >= mostAttempts || calls.length === all.length) return false;
    tried.add(key);
    const shown = await attempt(calls);
    if (shown) [best, suspects] = [shown, some];
    return shown !== undefined;
  }

  // Most defects need nothing but their own call, or the one before it, or else the first plain call.
  if (await keep([])) return best;
  const guesses = culprit ? [suspects.slice(-1), suspects.slice(-4)] : [suspects.filter((it) => it.role).slice(0, 1)];
  for (const guess of guesses) if (await keep(guess)) break;
  if (!best && culprit) await keep(suspects);

  // Delta debugging: try without each of so many parts, and make the parts smaller when none can go.
  for (let parts = 2; suspects.length > 0 && tried.size < mostAttempts; ) {
    const size = Math.ceil(suspects.length / parts);
    let shrunk = false;
    for (let end = suspects.length; end > 0 && !shrunk; end -= size)
      shrunk = await keep([...suspects.slice(0, Math.max(end - size, 0)), ...suspects.slice(end)]);
    if (!shrunk && size === 1) break;
    parts = shrunk ? Math.max(parts - 1, 2) : parts * 2;
  }
  return best;
}
