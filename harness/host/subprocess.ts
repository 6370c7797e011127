import { spawn } from 'node:child_process';
import type { Duplex, Readable } from 'node:stream';
import { EnvironmentError, hostFaultIn } from '../base/errors.js';
import { requireProgram } from './tools.js';

export interface SpawnOptions {
  cwd?: string;
  env?: Record<string, string | undefined>;
  /** Whether `env` adds to this process's environment (the default) or replaces it. */
  extendEnv?: boolean;
  signal?: AbortSignal;
  /** The program's whole stdin. The default is /dev/null. */
  input?: Uint8Array;
  /** Descriptors 4 and up: a new socket pair, or one of ours to inherit, such as a lock. */
  descriptors?: ('pipe' | number)[];
}

export interface Exit {
  exitCode?: number;
  signal?: string;
}

/** A process and all its descendants. */
export interface ProcessGroup {
  pid?: number;
  stdout: Readable;
  stderr: Readable;
  /** Our ends of `descriptors`. */
  sockets: Duplex[];
  exited: Promise<Exit>;
  kill(): void;
}

// A subshell reads descriptor 3, whose other end closes when kernrig ends, and then kills the process group. Unlike a
// signal handler, this also works after SIGKILL.
const tether = '(read _ <&3; kill -KILL 0) >/dev/null 2>&1 4>&- 5>&- 6>&- 7>&- & exec "$@" 3<&-';

/** Starts a program that cannot outlive this process, and whose descendants cannot outlive it. */
export function spawnTethered(program: string, args: string[], options: SpawnOptions = {}): ProcessGroup {
  const { signal, input, descriptors = [], cwd, env, extendEnv = true } = options;
  signal?.throwIfAborted();
  const child = spawn('/bin/sh', ['-c', tether, program, requireProgram(program), ...args], {
    cwd,
    env: extendEnv ? { ...process.env, ...env } : env,
    stdio: [input ? 'pipe' : 'ignore', 'pipe', 'pipe', 'pipe', ...descriptors],
    detached: true,
  });
  for (const stream of child.stdio) stream?.on('error', () => {});
  child.stdin?.end(input);
  const [stdout, stderr, lifeline, ...sockets] = child.stdio.slice(1) as [Duplex, Duplex, Duplex, ...Duplex[]];
  let running = child.pid !== undefined;
  const kill = (): void => {
    if (running) process.kill(-(child.pid as number), 'SIGKILL');
  };
  signal?.addEventListener('abort', kill);
  child.once('exit', () => {
    running = false;
    signal?.removeEventListener('abort', kill);
    lifeline.end();
  });
  const exited = new Promise<Exit>((resolve, reject) => {
    child.once('error', ({ message }) => reject(new EnvironmentError(`cannot start ${program}: ${message}`)));
    child.once('close', (exitCode, by) => resolve({ exitCode: exitCode ?? undefined, signal: by ?? undefined }));
  });
  return { pid: child.pid, stdout, stderr, sockets, exited, kill };
}

export interface Output extends Exit {
  stdout: string;
  stderr: string;
}

/** Collects a program's output. It throws only on an interruption or a fault of the host, such as a full disk. */
export async function outputOf(
  program: string,
  group: Pick<ProcessGroup, 'stdout' | 'stderr' | 'exited'>,
  signal?: AbortSignal,
): Promise<Output> {
  const text = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'] as const) {
    group[name].setEncoding('utf8').on('data', (chunk: string) => {
      text[name] += chunk;
    });
  }
  const exit = await group.exited;
  signal?.throwIfAborted();
  const fault = exit.exitCode === 0 ? undefined : hostFaultIn(text.stderr);
  if (fault) throw new EnvironmentError(`${program} failed: ${fault}`);
  return { ...exit, ...text };
}

/** Runs a program to its end. The caller must check the exit code. */
export async function attempt(program: string, args: string[], options: SpawnOptions = {}): Promise<Output> {
  const group = spawnTethered(program, args, { ...options, env: { LC_ALL: 'C', ...options.env } });
  return outputOf(program, group, options.signal);
}

/** Returns stdout, or blames the host if the program failed. */
export function stdoutOf(program: string, { exitCode, signal, stdout, stderr }: Output): string {
  if (exitCode === 0) return stdout;
  throw new EnvironmentError(`${program} failed (${signal ?? `exit ${exitCode}`}): ${stderr.trim()}`);
}

/** Runs a program that must succeed, and returns its stdout. */
export async function capture(program: string, args: string[], options: SpawnOptions = {}): Promise<string> {
  return stdoutOf(program, await attempt(program, args, options));
}
