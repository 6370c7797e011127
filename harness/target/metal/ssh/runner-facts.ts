import { readFileSync } from 'node:fs';
import { parseCpuList } from '../cpu-sets.js';
import type { Link } from './link.js';
import { linesOf, script } from './scripts.js';

/** Facts about a runner, read while it runs its own kernel. */
export type RunnerFacts = Awaited<ReturnType<typeof readRunnerFacts>>;

/** Reads a runner's facts. This needs no lease. */
export async function readRunnerFacts(link: Link, signal?: AbortSignal) {
  const answer = await link.run('look around', script('survey'), signal);
  const fact = (name: string): string => linesOf(answer, name)[0] ?? '';
  return {
    /** The address and port on which the runner accepted ssh. They are empty for a local runner. */
    address: fact('address'),
    port: fact('port'),
    user: fact('user'),
    release: fact('release'),
    /** The output of `uname -m`. */
    machine: fact('machine'),
    /** /proc/version, which tells two builds of one release apart. */
    version: fact('version'),
    /** The boot id, which changes with every boot. */
    boot: fact('boot'),
    cmdline: fact('cmdline'),
    processor: fact('processor'),
    cpus: parseCpuList(fact('online')),
    virtual: fact('virtual') !== '',
    /** Whether kernrig itself runs on this kernel, even if it is reached through ssh. */
    ownMachine: fact('boot') === readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim(),
    /** The reason why the runner cannot kexec, if there is one. */
    kexecObstacle: fact('kexec') || undefined,
    hasWatchdog: fact('watchdog') !== '',
    hasHeaders: fact('headers') !== '',
    /** The programs that kernrig may need and the runner lacks. */
    missing: fact('missing').split(' ').filter(Boolean),
  };
}
