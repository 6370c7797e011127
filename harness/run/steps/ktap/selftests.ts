import { existsSync, readFileSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { shellJoin } from '../../../base/shell-line.js';
import type { BuildContext } from '../../../build/context.js';
import type { SelftestChoice, SelftestProgram } from '../../../build/guest/selftests.js';
import type { Kernel } from '../../../build/kernel/kernel.js';
import type { Test } from '../../../spec/suite/suite.js';
import { type Action, allSteps } from '../../engine/action.js';
import type { Payload } from '../../plan/job.js';

/** Where the selftests are in the guest. */
export const selftestRoot = '/usr/local/libexec/kselftest';

/** The exit status of a selftest that skipped. */
export const skipStatus = 4;

/** Returns the command that runs a program in its folder. A script is skipped if the guest lacks its interpreter. */
export function selftestCommand(folder: string, { name, interpreter = [] }: SelftestProgram): string {
  const [first, ...rest] = basename(interpreter[0] ?? '') === 'env' ? interpreter.slice(1) : interpreter;
  const enter = `exec 2>&1; ${shellJoin(['cd', `${selftestRoot}/${folder}`])} &&`;
  if (first === undefined) return `${enter} exec ${shellJoin([`./${name}`])}`;
  const shell = basename(first);
  const skip = `${shellJoin(['echo', `1..0 # SKIP needs ${shell}`])}; exit ${skipStatus}`;
  return `${shellJoin(['command', '-v', shell])} >/dev/null || { ${skip}; }; ${enter} exec ${shellJoin([shell, ...rest, `./${name}`])}`;
}

/** Returns the timeout for each program from a folder's `settings`. A 0 there means no limit, and becomes an hour. */
function allowedMs(folder: string): number {
  const file = join(folder, 'settings');
  const [, seconds = 45] = /^timeout=(\d+)/m.exec(existsSync(file) ? readFileSync(file, 'utf8') : '') ?? [];
  return (Number(seconds) || 3600) * 1000;
}

/** Adds the selftests that a test runs to its suite's payload, or returns the reason to skip the test. */
export async function withSelftests(
  payload: Payload,
  test: Test<Action>,
  kernel: Kernel,
  context: BuildContext,
): Promise<Payload | string> {
  const choices = allSteps(test.steps).flatMap(({ action }) => action.uses?.selftests ?? []);
  if (choices.length === 0) return payload;
  if (!kernel.tree) return "needs the kernel's source, to build its selftests";
  const { buildSelftests } = await import('../../../build/guest/selftests.js');
  const files = new Map(payload.files.map((file) => [file.path, file]));
  const selftests = new Map<SelftestChoice, SelftestProgram[]>();
  let selftestsMs = 0;
  for (const choice of choices) {
    const built = await buildSelftests(choice, kernel.tree, kernel.toolchain, context);
    selftests.set(choice, built.programs);
    selftestsMs += built.programs.length * allowedMs(join(built.root, choice.folder));
    for (const name of built.files) {
      const [path, source] = [`${selftestRoot}/${name}`, join(built.root, name)];
      // A suite's own "files" take precedence.
      if (!files.has(path)) files.set(path, { path, source, mode: statSync(source).mode & 0o100 ? 0o755 : 0o644 });
    }
  }
  return { ...payload, files: [...files.values()], selftests, selftestsMs };
}
