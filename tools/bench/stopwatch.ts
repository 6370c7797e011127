import { EnvironmentError } from '../../harness/base/errors.js';
import { shellJoin } from '../../harness/base/shell-line.js';
import { attempt, type Output, type SpawnOptions } from '../../harness/host/subprocess.js';
import { median } from '../../harness/stats/summary.js';

/** The output and duration of a process that succeeded. */
export interface Timed extends Output {
  seconds: number;
}

/** Times a whole process. It must end with one of `exits` and print `expected`, so that a quick failure never counts as speed. */
export async function timed(
  [program = '', ...args]: string[],
  expected: RegExp,
  options: SpawnOptions,
  exits = [0],
): Promise<Timed> {
  const started = performance.now();
  const output = await attempt(program, args, options);
  const seconds = (performance.now() - started) / 1000;
  const printed = output.stdout + output.stderr;
  if (exits.includes(output.exitCode ?? -1) && expected.test(printed)) return { ...output, seconds };
  throw new EnvironmentError(
    `${shellJoin([program, ...args])} did not end well with ${expected}:\n${printed.slice(-4000)}`,
  );
}

/** Returns each side's median in seconds. The sides take turns, so that drift in the host's speed affects all alike. */
export async function alternate<Side extends string>(
  rounds: number,
  sides: Record<Side, () => Promise<Timed>>,
): Promise<Record<Side, number>> {
  const entries = Object.entries<() => Promise<Timed>>(sides).map(([name, run]) => ({
    name,
    run,
    times: [] as number[],
  }));
  for (let round = 0; round < rounds; round++) for (const { run, times } of entries) times.push((await run()).seconds);
  for (const { name, times } of entries)
    process.stderr.write(`  ${name}: ${times.map((it) => it.toFixed(2)).join(' ')}\n`);
  return Object.fromEntries(entries.map(({ name, times }) => [name, median(times)])) as Record<Side, number>;
}
