import type { Results } from './results.js';

export type Validation = NonNullable<Results['validation']>;
export type PatchResult = Validation['patches'][number];
export type CheckpatchRemark = NonNullable<PatchResult['checkpatch']>[number];
export type BuildChange = Validation['builds'][number];
export type CompilerWarning = BuildChange['warnings'][number];
export type BothSides = BuildChange['text'];

/** Names a touched file that a build left out, and what would build it. */
export const describeUncompiled = (path: string, build?: BuildChange): string =>
  `${path} ${build?.remedies?.[path] ?? ''}`.trim();

/** Describes each touched file that none of the kernels compiled. */
export function untestedFiles({ builds }: Validation): string[] {
  const paths = builds[0]?.uncompiled.filter((path) => builds.every(({ uncompiled }) => uncompiled.includes(path)));
  return (paths ?? []).map((path) => describeUncompiled(path, builds[0]));
}
