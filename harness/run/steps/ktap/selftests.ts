import { basename } from 'node:path';
import { shellJoin } from '../../../base/shell-line.js';
import type { SelftestProgram } from '../../../build/guest/selftests.js';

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
