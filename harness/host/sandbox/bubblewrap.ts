import { constants } from 'node:os';
import { type Exit, type ProcessGroup, type SpawnOptions, spawnTethered } from '../subprocess.js';
import { findProgram } from '../tools.js';
import { readIfThere } from '../whole-file.js';
import { fileSystemArguments, type SandboxPaths } from './file-system.js';

const capSysAdmin = 21n;

/** Root needs no user namespace, and from within one could not reach the files in another user's home folder. */
function userNamespace(): string[] {
  const effective = /^CapEff:\s*(\w+)/m.exec(readIfThere('/proc/self/status') ?? '')?.[1] ?? '0';
  return (BigInt(`0x${effective}`) >> capSysAdmin) & 1n ? [] : ['--unshare-user'];
}

const isolation = [
  ...['--unshare-net', '--unshare-pid', '--unshare-ipc', '--unshare-uts', '--unshare-cgroup-try'],
  ...['--cap-drop', 'ALL', '--new-session', '--die-with-parent'],
];

// This shell is PID 1, so the kernel kills whatever the program left running before bwrap exits. With bwrap's own PID 1,
// such a process would outlive bwrap for a moment. The shell also keeps descriptor 4, a lock, which the program could
// otherwise release.
const init = ['--as-pid-1', '--', '/bin/sh', '-c', '"$@" 4>&-; exit $?', 'sh'];

/** The shell reports a program that a signal ended as 128 plus the signal's number. */
function withSignal(exit: Exit): Exit {
  const name = Object.entries(constants.signals).find(([, number]) => 128 + number === exit.exitCode)?.[0];
  return { ...exit, signal: exit.signal ?? name };
}

/** Starts a program with no network and no sight of other processes, and with only the system's files and `paths`. */
export function spawnConfined(
  program: string,
  args: string[],
  paths: SandboxPaths,
  options: Pick<SpawnOptions, 'env' | 'signal' | 'descriptors'> = {},
): ProcessGroup {
  const all = [...userNamespace(), ...isolation, ...fileSystemArguments(paths), ...init, program, ...args];
  const group = spawnTethered('bwrap', all, { ...options, extendEnv: false });
  return { ...group, exited: group.exited.then(withSignal) };
}

/** Starts an empty sandbox. Returns why that failed, or undefined if it works. */
export async function trySandbox(): Promise<string | undefined> {
  if (!findProgram('bwrap')) return 'bubblewrap is not installed';
  const group = spawnConfined('/bin/sh', ['-c', ':'], {}, { env: { LC_ALL: 'C' } });
  const stderr = group.stderr.toArray();
  group.stdout.resume();
  const { exitCode } = await group.exited;
  if (exitCode === 0) return undefined;
  return /^.*?(?=[.,] |$)/m.exec((await stderr).join(''))?.[0] || `bwrap ended with status ${exitCode}`;
}
