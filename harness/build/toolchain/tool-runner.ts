import type { Lock } from '../../host/lock.js';
import { sweepAfterTool } from '../../host/sandbox/sweep.js';
import type { ProcessGroup } from '../../host/subprocess.js';

/** The paths that a tool uses. The sandbox, or a container, shows it only these. */
export interface ToolPaths {
  cwd?: string;
  reads?: string[];
  writes?: string[];
  /** A subfolder of `writes` whose symlinks may lead into `reads`. kernrig must not write in it after the tool. */
  mirror?: string;
}

export interface ToolOptions extends ToolPaths {
  signal: AbortSignal;
  /** A tool on the host inherits this lock, so it stays held until the tool dies, even if kernrig is killed. */
  lock?: Lock;
}

export type RunningTool = Pick<ProcessGroup, 'stdout' | 'stderr' | 'exited'>;

/** The place where a toolchain's tools run: the host's sandbox, or a container. */
export interface ToolRunner {
  /** Use `startTool`, which also cleans up after the tool. */
  start(program: string, args: string[], options: ToolOptions): Promise<RunningTool>;
  /** Whether a path in a tool's output is a file of the host. Other files are in the image, which `id` covers. */
  isHostFile(path: string, paths: ToolPaths): boolean;
  /** Names the limit of the sandbox that a failed build seems to have met, judging by its output. */
  limitMet?(text: string, paths: ToolPaths): Promise<string | undefined>;
}

/** Tools get these variables and few others, so that the user's ARCH or KCFLAGS cannot silently change a build. */
export const fixedEnvironment = {
  LC_ALL: 'C',
  KBUILD_BUILD_USER: 'kernrig',
  KBUILD_BUILD_HOST: 'kernrig',
  KBUILD_BUILD_VERSION: '1',
  KBUILD_BUILD_TIMESTAMP: 'Thu Jan  1 00:00:00 UTC 1970',
};

/** The lines to add to the message of a failed build, if its `output` suggests that the sandbox was the cause. */
export async function sandboxHint(runner: ToolRunner, output: string[], paths: ToolPaths): Promise<string[]> {
  const limit = await runner.limitMet?.(output.join('\n'), paths);
  return limit ? [`hint: the build runs in a sandbox, which ${limit}; if you trust the code, pass --unconfined`] : [];
}

/** Starts a tool. Once it has `exited`, no symlink in `writes` leads kernrig out of those folders. */
export async function startTool(
  runner: ToolRunner,
  program: string,
  args: string[],
  options: ToolOptions,
): Promise<RunningTool> {
  const sweep = sweepAfterTool(options, options.lock);
  const { stdout, stderr, exited } = await runner.start(program, args, options).catch((error) => {
    sweep();
    throw error;
  });
  // After an interruption the tool's children may still be dying, so the lock's next holder sweeps.
  return { stdout, stderr, exited: exited.finally(() => options.signal.aborted || sweep()) };
}
