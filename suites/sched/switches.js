import { isDeepStrictEqual } from 'node:util';

/** Checks the lines of `switch-cost --counts` for a ring, and that each pass was one switch. */
export default function switches(text, { with: { kind, tasks, kib, rounds, samples } }) {
  const lines = text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const params = { kind, tasks: Number(tasks), kib: Number(kib) };
  const stray = lines.find((line) => !isDeepStrictEqual(line.params, params));
  if (stray) return `wrong params in ${JSON.stringify(stray)}`;

  const values = (metric) => lines.filter((line) => line.metric === metric).map(({ value }) => value);
  const [pass, pipe, net] = ['pass', 'pipe', 'switch'].map(values);
  if ([pass, pipe, net].some(({ length }) => length !== Number(samples))) {
    return `wanted ${samples} samples each of pass, pipe and switch`;
  }
  for (const [index, value] of net.entries()) {
    const adds = Math.abs(pass[index] - pipe[index] - value) < 0.02;
    if (!(pass[index] > 0 && pipe[index] > 0 && adds)) {
      return `a pass of ${pass[index]} ns, less ${pipe[index]} for the pipe, is not ${value}`;
    }
  }

  // Starting, warming up and stopping take a few switches for each task.
  const passes = params.tasks * Number(rounds) * Number(samples);
  const most = 1.2 * passes + 6 * params.tasks;
  const [count] = values('switches');
  return (count >= passes && count <= most) || `${count} switches for ${passes} passes`;
}
