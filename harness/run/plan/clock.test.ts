import t from 'tap';
import { assertFailures, runSuite } from '../../testing/cli.js';

// The loop is two instructions a turn.
const loop = String.raw`
#include <stdio.h>
#include <time.h>

static long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000L + time.tv_nsec;
}

int main(void)
{
	for (int i = 0; i < 18; i++) {
		long turns = i % 2 ? 6000 : 1000, left = turns, start = now();

		asm volatile("1: dec %0; jnz 1b" : "+r"(left) : : "memory");
		printf("%ld %ld\n", turns, now() - start);
	}
}
`;

const counted = (name, bounds) => String.raw`
  - name: ${name}
    steps:
      - measure: { run: loop, parse: { pattern: '(?<turns>\d+) (?<value>\d+)', metric: loop, unit: ns } }
        expect: { metrics: { metric: loop, against: { turns: 1000 }, ${bounds} } }`;

const needs = `
  - { name: two CPUs, requires: { cpus: 2 }, steps: [run: 'true'] }
  - { name: real time, requires: { clock: wall }, steps: [run: 'true'] }`;

t.test('the instruction clock counts exactly, and its thresholds are judged', async (t) => {
  const tests = `${counted('exact', 'min: 10000, max: 10000')}${counted('too slow', 'max: 9999')}${needs}`;
  const run = await runSuite(t, `kind: timing\nprograms: [loop.c]\ntests:${tests}`, {
    args: ['--clock', 'instructions'],
    files: { 'loop.c': loop },
  });
  const exact = run.named('exact');
  t.match(exact, { status: 'pass', metrics: [{ unit: 'instructions', clock: 'instructions', rehearsal: false }] });
  assertFailures(t, run, { 'too slow': /\+10,000 instructions .* expected at most 9999 \(instruction clock\)/ });
  t.match(run.named('too slow').again, '--clock instructions');
  t.equal(run.named('too slow').metrics[0].median, exact.metrics[0].median, 'another machine counts the same');
  t.match(run.named('two CPUs'), { status: 'skip', message: 'needs 2 CPUs, and the instruction clock has one' });
  t.match(run.named('real time'), { status: 'skip', message: 'needs real time' });
  t.equal(run.exitCode, 1);
});

t.test('what cannot be timed as asked is not run', async (t) => {
  const counting = `\n  - { name: counts, requires: { clock: instructions }, steps: [run: 'true'] }`;
  const run = await runSuite(t, `kind: timing\ntests:${needs}${counting}`);
  t.match(run.named('real time'), { status: 'skip', message: /needs a bare-metal runner; --clock instructions/ });
  t.match(run.named('counts'), { status: 'skip', message: 'needs --clock instructions' });
  t.equal(run.exitCode, 2);
  const kvm = await runSuite(t, `tests:${needs}`, { args: ['--clock', 'instructions', '--accel', 'kvm'] });
  t.match(kvm, { exitCode: 2, stderr: 'needs the emulator' });
});
