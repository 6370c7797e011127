import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Kernel } from '../../build/kernel/kernel.js';
import { attemptTool } from '../../build/toolchain/toolchain.js';
import { scratchFolder } from '../../host/scratch.js';
import type { CheckpatchRemark } from '../../results/validation.js';
import type { Mail } from './series/mail.js';

/** Reads the output of `checkpatch.pl --terse --showfile --show-types`. Remarks on the commit message have no file. */
export function parseAdvice(output: string): CheckpatchRemark[] {
  return [...output.matchAll(/^(?:(\S*):(\d+): )?(ERROR|WARNING|CHECK):(\w+): (.*)$/gm)].map(
    ([, file, line, level = '', type = '', message = '']) => ({
      level: level.toLowerCase() as CheckpatchRemark['level'],
      type,
      message,
      ...(file && file !== 'patch' && { file, line: Number(line) }),
    }),
  );
}

/** Returns checkpatch's remarks, or why it could not run. It runs the base's script, which the series cannot change. */
export async function checkpatch(
  { text, diff }: Mail,
  base: Kernel,
  signal: AbortSignal,
): Promise<CheckpatchRemark[] | string> {
  const headers = await base.headers();
  const script = join(headers, 'scripts/checkpatch.pl');
  if (!existsSync(script)) return 'the source has no scripts/checkpatch.pl';
  await using scratch = await scratchFolder();
  writeFileSync(join(scratch.path, 'patch'), text, 'latin1');
  // A bare diff has no commit message, and so no sign-off.
  const bare = text === diff ? ['--no-signoff'] : [];
  const flags = ['--no-tree', '--terse', '--showfile', '--show-types', '--no-summary', '--color=never', ...bare];
  const { exitCode, stdout, stderr } = await attemptTool(base.toolchain, 'perl', [script, ...flags, 'patch'], {
    reads: [headers],
    cwd: scratch.path,
    signal,
  });
  const advice = parseAdvice(stdout);
  return exitCode === 0 || advice.length > 0 ? advice : (stderr.trim().split('\n')[0] ?? '');
}
