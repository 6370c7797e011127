import type { RunnerSpec } from '../../spec/project/runners.js';
import type { RunnerFacts } from './ssh/runner-facts.js';

/** Where the programs that a runner may lack come from. */
const packages: Record<string, string> = { kexec: 'kexec-tools', sshd: "OpenSSH's server", ldd: 'glibc' };

/** Why a runner cannot serve in its mode at all, each with the fix. */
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

/** Whether something may be done to a runner. On the machine that runs kernrig, that takes a setting. */
export function permits(
  { allow }: RunnerSpec,
  { ownMachine }: RunnerFacts,
  what: RunnerSpec['allow'][number],
): boolean {
  return !ownMachine || allow.includes(what);
}
