import { groupBy } from '../base/group-by.js';
import type { Results, TestResult } from '../results/results.js';

/** A test's kernel and machine, on a line. Nothing if it got no kernel. */
export function describeBench({ kernel, target }: TestResult): string | undefined {
  if (!kernel) return undefined;
  const { release, source, commit, arch, profile, toolchain } = kernel;
  const named = commit && source.includes(commit) ? source.replace(commit, commit.slice(0, 12)) : source;
  const facts = [named, named === source && commit?.slice(0, 12), arch !== 'x86_64' && arch, profile, toolchain];
  const how = target?.accel ? ` with ${target.accel.toUpperCase()}` : target?.virtual ? ', a virtual machine' : '';
  return `Linux ${release} (${facts.filter(Boolean).join(', ')})${target ? ` on ${target.name}${how}` : ''}`;
}

/** Each different kernel and machine of a run, with what it could not see or could not be tuned for. */
export function benches({ tests }: Pick<Results, 'tests'>): string[] {
  const started = tests.filter(({ kernel, target }) => kernel && target);
  return [...groupBy(started, (test) => describeBench(test) ?? '')].map(([bench, members]) => {
    const { lacks = [] } = members[0]?.kernel ?? {};
    // A kernel with KASAN cannot have KCSAN too, so that alone is not worth a reader's time.
    const isBlind = lacks.some((name) => name !== 'kcsan');
    const unheld = new Set(
      members.flatMap(({ target }) => target?.quiet?.flatMap((it) => (it.held ? [] : it.name)) ?? []),
    );
    return [
      bench,
      ...(isBlind ? [`it lacks these detectors: ${lacks.join(', ')}`] : []),
      ...(unheld.size > 0 ? [`it was not quiet in: ${[...unheld].join(', ')}`] : []),
    ].join('; ');
  });
}
