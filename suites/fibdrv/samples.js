import { numbers, planned } from './plan.js';

function judge({ params, named }, [kernel, user, crossing, faults]) {
  const what = `${JSON.stringify(params)} with ${named}`;
  for (const [metric, sample] of Object.entries({ kernel, user, crossing, faults })) {
    if (sample.metric !== metric) return `${what}: wanted the metric ${metric}, found ${sample.metric}`;
    const mislabelled = Object.keys(params).find((name) => sample.params[name] !== params[name]);
    if (mislabelled) return `${what}: the sample says ${mislabelled}=${sample.params[mislabelled]}`;
  }
  // Both read one clock, and the driver's interval lies inside the caller's.
  if (kernel.value < 1 || kernel.value > Math.max(user.value, 1)) {
    return `${what}: the driver claims ${kernel.value} ns of a call that took ${user.value}`;
  }
  if (params.k >= 10000 && kernel.value === 1) return `${what}: the driver did not time it`;
  if (crossing.value !== user.value - kernel.value) return `${what}: crossing is not user less kernel`;
  if (params.mlock === 'on' && faults.value !== 0) return `${what}: ${faults.value} page faults in locked memory`;
  if (params.mlock === 'off' && faults.value === 0) return `${what}: no page fault, so mlock has nothing to save`;
  return undefined;
}

/** Judges that the samples of `fib measure faults=on $plan` are complete and possible; never how fast. */
export default function samples(output, { vars }) {
  const cases = planned(vars.plan).flatMap(({ word, settings, named }) => {
    const { rounds = 1, mode, algorithm, ...labels } = settings;
    const [limbs, by] = word.split('x').map(Number);
    const calls = by ? [{ limbs, by }] : numbers(word).map((k) => ({ k, mode, algorithm }));
    return calls.flatMap((call) => Array(Number(rounds)).fill({ params: { ...call, ...labels }, named }));
  });
  const lines = output.trim().split('\n');
  if (lines.length !== 4 * cases.length) return `wanted ${4 * cases.length} samples, found ${lines.length}`;
  const parsed = lines.map((line) => JSON.parse(line));
  return cases.map((wanted, i) => judge(wanted, parsed.slice(4 * i, 4 * i + 4))).find(Boolean) ?? true;
}
