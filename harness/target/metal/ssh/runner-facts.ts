import { readFileSync } from 'node:fs';
import { parseCpuList } from '../cpu-sets.js';
import type { Link } from './link.js';
import { linesOf, script } from './scripts.js';

/** What a runner is while its own kernel runs. */
export interface RunnerFacts {
  /** How ssh arrives, as the runner sees it; empty for a local one. */
  address: string;
  port: string;
  user: string;
  release: string;
  /** As `uname -m` says it. */
  machine: string;
  /** /proc/version, which tells two builds of one release apart. */
  version: string;
  /** Changes with every boot. */
  boot: string;
  cmdline: string;
  processor: string;
  cpus: number[];
  virtual: boolean;
  /** Whether its kernel is the one that kernrig itself runs on, however it is reached. */
  ownMachine: boolean;
  /** Why it cannot kexec. */
  kexecObstacle?: string;
  hasWatchdog: boolean;
  hasHeaders: boolean;
  /** Programs that kernrig may want and it lacks. */
  missing: string[];
}

/** Asks a runner what it is. That needs no lease. */
export async function survey(link: Link, signal?: AbortSignal): Promise<RunnerFacts> {
  const answer = await link.run('look around', script('survey'), signal);
  const fact = (name: string): string => linesOf(answer, name)[0] ?? '';
  return {
    address: fact('address'),
    port: fact('port'),
    user: fact('user'),
    release: fact('release'),
    machine: fact('machine'),
    version: fact('version'),
    boot: fact('boot'),
    cmdline: fact('cmdline'),
    processor: fact('processor'),
    cpus: parseCpuList(fact('online')),
    virtual: fact('virtual') !== '',
    ownMachine: fact('boot') === readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim(),
    kexecObstacle: fact('kexec') || undefined,
    hasWatchdog: fact('watchdog') !== '',
    hasHeaders: fact('headers') !== '',
    missing: fact('missing').split(' ').filter(Boolean),
  };
}
