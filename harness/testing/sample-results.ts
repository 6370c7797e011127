import { folderWith } from './cli.js';

/** Text that is markup, a command or an illegal character in some format. */
export const hostile =
  '<script>alert(1)</script><img src=x>&amp;"]]>\x00\x1b[2J\ud800\r\nok 9\n  ...\nBail out!\n::error::x ##[error]y ``` | [a](b) # SKIP {';

/** A test's result, as a run would store it. */
export function result(name, status = 'pass', more = {}) {
  const empty = { notes: [], detectors: [], findings: [], metrics: [] };
  const kernel = { release: '7.3.8', source: 'next-20261224', profile: 'preempt', toolchain: 'gcc 12.2.0' };
  const target = { name: 'qemu', accel: 'tcg', virtual: true };
  const message = status === 'pass' ? undefined : `it is a ${status}`;
  return {
    id: `s.yaml#${name}`,
    suite: 's',
    name,
    file: 's.yaml',
    line: 1,
    status,
    message,
    durationMs: 5,
    kernel,
    target,
    ...empty,
    ...more,
  };
}

/** A metric with five rounds of one sample each. */
export function metric(value, clock) {
  const figures = Object.fromEntries(
    ['median', 'min', 'p5', 'p25', 'p75', 'p95', 'p99', 'max'].map((name) => [name, value]),
  );
  const about = { metric: 'call', params: {}, unit: 'ns', clock, rehearsal: false, better: 'lower' };
  return { ...about, ...figures, mad: 0, samplesPerRound: Array(5).fill(1), samples: Array(5).fill(value) };
}

export function resultsOf(tests, more = {}) {
  return { version: 1, complete: true, started: '2026-12-24T10:00:00.000Z', durationMs: 20, ...more, tests };
}

export function storedRuns(t, runs) {
  return folderWith(
    t,
    Object.fromEntries(
      Object.entries(runs).map(([name, results]) => [`${name}/results.json`, JSON.stringify(results)]),
    ),
  );
}
