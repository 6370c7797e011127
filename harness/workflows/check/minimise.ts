import { type ProbeCall, withPrerequisites } from './probes/calls.js';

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

  // Delta debugging: try to remove each part in turn, and halve the parts when none can be removed.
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
