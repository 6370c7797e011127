import { groupBy } from '../base/group-by.js';
import type { Results, TestResult } from '../results/results.js';

export function describeEnvironment({ kernel, target }: TestResult): string | undefined {
  if (!kernel) return undefined;
  const { release, source, commit, arch, profile, toolchain } = kernel;
  const named = commit && source.includes(commit) ? source.replace(commit, commit.slice(0, 12)) : source;
  const facts = [named, named === source && commit?.slice(0, 12), arch !== 'x86_64' && arch, profile, toolchain];
  const how = target?.accel ? ` with ${target.accel.toUpperCase()}` : target?.virtual ? ', a virtual machine' : '';
  return `Linux ${release} (${facts.filter(Boolean).join(', ')})${target ? ` on ${target.name}${how}` : ''}`;
}

export const unheldSettings = (target: TestResult['target']): string[] =>
  target?.quiet?.filter(({ held }) => !held).map(({ name }) => name) ?? [];

/** Describes each distinct kernel and machine of a run, with its missing detectors and the tuning that did not hold. */
export function describeEnvironments({ tests }: Pick<Results, 'tests'>): string[] {
  const started = tests.filter(({ kernel, target }) => kernel && target);
  return [...groupBy(started, (test) => describeEnvironment(test) ?? '')].map(([environment, members]) => {
    const { lacks = [] } = members[0]?.kernel ?? {};
    // KASAN and KCSAN exclude each other, so the lack of KCSAN alone is not worth reporting.
    const lacksDetectors = lacks.some((name) => name !== 'kcsan');
    const unheld = new Set(members.flatMap(({ target }) => unheldSettings(target)));
    return [
      environment,
      ...(lacksDetectors ? [`it lacks these detectors: ${lacks.join(', ')}`] : []),
      ...(unheld.size > 0 ? [`it was not quiet in: ${[...unheld].join(', ')}`] : []),
    ].join('; ');
  });
}
