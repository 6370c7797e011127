import type { BuildContext } from '../../build/context.js';
import { EnvironmentError } from '../../errors.js';
import { explanation } from '../../report/explanation.js';
import type { Contender } from './contender.js';
import { type Bout, changeOf, contest, inDoubt, standing } from './contest.js';

/** The first patch after which something is broken, counted from 0, and what. */
export interface Culprit {
  index: number;
  message: string;
}

function breakage(bouts: Bout[], patch: number): string | undefined {
  const upset = bouts
    .flatMap((bout) => [...bout.base, ...bout.patched])
    .find(({ result }) => result.status === 'error');
  if (upset) throw new EnvironmentError(`cannot tell whether patch ${patch} passes: ${upset.result.message}`);
  const [first, ...more] = bouts.filter((bout) => changeOf(bout)?.change === 'broke');
  const result = first && standing(first.patched)?.result;
  if (!result) return undefined;
  const which = `it breaks ${result.suite} › ${result.name}${more.length > 0 ? `, and ${more.length} more` : ''}`;
  return [which, ...explanation(result)].join('\n');
}

/**
 * Holds the series up to each of its first `count` patches against the base. `done` has the base's runs and those
 * of the whole series, which answer for the last patch if `count` reaches it.
 */
export async function firstCulprit(
  done: Bout[],
  base: Contender,
  { count, total, upTo }: { count: number; total: number; upTo: (length: number) => Contender },
  context: BuildContext,
): Promise<Culprit | undefined> {
  const bouts = done.map((bout): Bout => ({ ...bout, base: [...bout.base] }));
  for (let index = 0; index < Math.min(count, total - 1); index++) {
    context.progress.note(`trying the series up to patch ${index + 1} of ${total}`);
    for (const bout of bouts) bout.patched = [];
    await contest(
      bouts,
      { base, patched: upTo(index + 1) },
      (bout) => changeOf(bout)?.change === 'broke' && inDoubt(bout),
      context,
    );
    const message = breakage(bouts, index + 1);
    if (message) return { index, message };
  }
  const message = count === total ? breakage(done, total) : undefined;
  return message === undefined ? undefined : { index: count - 1, message };
}
