import type { RunnerSpec } from '../../spec/project/runners.js';
import type { RunnerFacts } from './ssh/runner-facts.js';

/** The package of each program that only boot mode needs. */
const packages: Record<string, string> = { kexec: 'kexec-tools', sshd: "OpenSSH's server", ldd: 'glibc' };

export function obstaclesOf({ mode, watchdog, cpu }: RunnerSpec, found: RunnerFacts): string[] {
  const boots = mode === 'boot';
  const missing = found.missing.filter((name) => boots || !(name in packages));
  return [
    found.machine !== 'x86_64' && `it is ${found.machine}, and only x86-64 runners are supported`,
    ...missing.map((name) => `it lacks ${name}; install ${packages[name] ?? 'util-linux, coreutils and tar'}`),
    boots && found.ownMachine && 'it is the machine that runs kernrig, which is never rebooted; use "mode: as-is"',
    boots && found.kexecObstacle && `it cannot kexec: ${found.kexecObstacle}`,
    watchdog && !found.hasWatchdog && 'it has no /dev/watchdog; load the driver there, or remove "watchdog"',
    cpu !== undefined && !found.cpus.includes(cpu) && `it has no CPU ${cpu} online; change its "cpu"`,
  ].filter((why) => typeof why === 'string');
}

/** Whether a change to a runner is allowed. The machine that runs kernrig must opt in with `allow`. */
export function permits(
  { allow }: RunnerSpec,
  { ownMachine }: RunnerFacts,
  what: RunnerSpec['allow'][number],
): boolean {
  return !ownMachine || allow.includes(what);
}
