import { resolve } from 'node:path';
import { EnvironmentError } from '../../base/errors.js';
import { Memo } from '../../base/memo.js';
import { streamProgress } from '../../host/progress.js';
import { spawnConfined } from '../../host/sandbox/bubblewrap.js';
import { hiddenAmong, type SandboxPaths } from '../../host/sandbox/file-system.js';
import { sandboxObstacle } from '../../host/sandbox/set-up.js';
import { attempt, outputOf, spawnTethered } from '../../host/subprocess.js';
import { requireProgram } from '../../host/tools.js';
import type { BuildContext } from '../context.js';
import { isPackaged, programFiles, toolchainFiles } from './tool-files.js';
import { fixedEnvironment, type ToolPaths, type ToolRunner } from './tool-runner.js';

/** Whether the user wants no sandbox, and where to say that the host has none. */
type Confinement = Pick<BuildContext, 'progress' | 'unconfined'>;

let sandboxWorks: Promise<boolean> | undefined;

/** Tries the sandbox once in a process, and so gives at most one notice. */
function canConfine({ progress }: Confinement): Promise<boolean> {
  sandboxWorks ??= sandboxObstacle().then((obstacle) => {
    if (obstacle) progress.note(`building without a sandbox (${obstacle.reason}); "kernrig doctor" has the fix`);
    return !obstacle;
  });
  return sandboxWorks;
}

/** What tools print when they have no network. A quiet download shows only as the command that make echoes. */
const noNetwork =
  /Network is unreachable|failure in name resolution|(?:not|unable to) resolve host|Connection refused|Failed to connect|(?:^|[\s;&|(])(?:wget|curl) /m;

/**
 * Runs a compiler and the tools around it on this host, under bubblewrap where the host allows that. Nothing is looked up
 * until the first tool starts, since a run often finds all that it needs in the cache.
 */
export function hostTools(
  compiler: string,
  prefix: string,
  confinement: Confinement = { progress: streamProgress(process.stderr) },
): ToolRunner {
  const { PATH, HOME, TMPDIR } = process.env;
  const outside = { env: { PATH, HOME, TMPDIR, ...fixedEnvironment }, extendEnv: false };
  // ccache could not write to its cache, through which one build could change the objects of another.
  const env = { PATH, HOME, CCACHE_DISABLE: '1', ...fixedEnvironment };
  const programs = new Memo<Promise<string[]>>();
  let shared: Promise<string[]> | undefined;

  /** A compiler that misses a file in the sandbox would otherwise make the user's code look broken. */
  async function findAndTry(): Promise<string[]> {
    const reads = await toolchainFiles(compiler, prefix, outside);
    if (isPackaged(compiler)) return reads;
    const args = ['-c', '-x', 'c', '/dev/null', '-o', '/dev/null'];
    const { exitCode, stderr } = await outputOf(compiler, spawnConfined(compiler, args, { reads }, { env }));
    if (exitCode === 0 || (await attempt(compiler, args, outside)).exitCode !== 0) return reads;
    throw new EnvironmentError(
      `${compiler} does not run in the build's sandbox; give --toolchain the compiler that it starts, or pass --unconfined:\n${stderr.trim()}`,
    );
  }

  async function sandboxPaths(file: string, { cwd, reads = [], writes }: ToolPaths): Promise<SandboxPaths> {
    shared ??= findAndTry();
    const tools = await Promise.all([shared, programs.of([file], () => programFiles(file, outside))]);
    return { cwd: cwd && resolve(cwd), reads: [...tools.flat(), ...reads.map((path) => resolve(path))], writes };
  }

  const isConfined = async (): Promise<boolean> => !confinement.unconfined && (await canConfine(confinement));

  return {
    async start(program, args, options) {
      const { cwd, signal, lock } = options;
      const descriptors = lock && [lock.fd];
      if (!(await isConfined())) return spawnTethered(program, args, { ...outside, cwd, signal, descriptors });
      const file = requireProgram(program);
      return spawnConfined(file, args, await sandboxPaths(file, options), { env, signal, descriptors });
    },
    isHostFile: () => true,
    async limitMet(text, paths) {
      if (!(await isConfined())) return undefined;
      if (noNetwork.test(text)) return 'has no network';
      if (text.includes('Read-only file system')) return 'lets it write only to its own folder';
      if (!/No such file|not found|No rule to make/.test(text)) return undefined;
      const named = new Set(text.match(/(?<=^|[\s='"]|-I)\/[\w./+@-]+/gm));
      const [hidden] = hiddenAmong([...named], await sandboxPaths(compiler, paths));
      return hidden && `does not see ${hidden}`;
    },
  };
}
