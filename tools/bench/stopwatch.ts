import { EnvironmentError } from '../../harness/base/errors.js';
import { shellLine } from '../../harness/base/shell-line.js';
import { attempt, type Output, type SpawnOptions } from '../../harness/host/subprocess.js';
import { median } from '../../harness/stats/summary.js';

/** A process that did its work. */
export interface Timed extends Output {
  seconds: number;
}

/** Times a whole process. It must exit 0 and print `evidence`, so that a quick failure never counts as speed. */
export async function timed(
  [program = '', ...args]: string[],
  evidence: RegExp,
  options: SpawnOptions,
): Promise<Timed> {
  const started = performance.now();
  const output = await attempt(program, args, options);
  const seconds = (performance.now() - started) / 1000;
  const printed = output.stdout + output.stderr;
  if (output.exitCode === 0 && evidence.test(printed)) return { ...output, seconds };
  throw new EnvironmentError(
    `${shellLine([program, ...args])} did not end well with ${evidence}:\n${printed.slice(-4000)}`,
  );
}

/** Runs each side once a round, so that a host that drifts treats all alike, and gives each one's median in seconds. */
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
