import { existsSync, mkdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { EnvironmentError } from '../../harness/base/errors.js';
import { debianTarball } from '../../harness/build/sources/debian.js';
import { fixedEnvironment } from '../../harness/build/toolchain/tool-runner.js';
import { attemptTool, findToolchain } from '../../harness/build/toolchain/toolchain.js';
import { sandboxObstacle } from '../../harness/host/sandbox/set-up.js';
import { stdoutOf } from '../../harness/host/subprocess.js';
import { type Measurement, percentAtMost } from './measurement.js';
import type { Timed } from './stopwatch.js';
import type { WorkFolder } from './work-folder.js';

/** Unpacks the kernel's source, unless an earlier run has done that. */
async function sourceIn(top: string, folder: WorkFolder): Promise<string> {
  const [src, draft] = [join(top, 'src'), join(top, 'unpacking')];
  if (existsSync(src)) return src;
  mkdirSync(draft, { recursive: true });
  const tarball = await debianTarball(folder.context);
  await folder.run(['tar', '--extract', '--strip-components=1', '--file', tarball, '--directory', draft], /^/);
  renameSync(draft, src);
  return src;
}

/**
 * Times the same make with and without the sandbox. It compiles only mm/ of `tinyconfig`, so that the sides can take
 * several turns. The sandbox's start therefore weighs more here than in the build of a whole kernel.
 */
export async function sandboxCost(folder: WorkFolder): Promise<Measurement[]> {
  const obstacle = await sandboxObstacle();
  if (obstacle) throw new EnvironmentError(`no sandbox (${obstacle.reason}); to fix it: ${obstacle.fix}`);
  const { jobs, signal } = folder.context;
  const top = join(folder.path, 'sandbox');
  const [src, out] = [await sourceIn(top, folder), join(top, 'out')];
  const args = [`-j${jobs}`, '-C', src, `O=${out}`];
  const bare = (target: string, expected = /^/): Promise<Timed> =>
    folder.run(['make', ...args, target], expected, fixedEnvironment);
  if (!existsSync(join(out, '.config'))) await bare('tinyconfig');
  await bare('mm/');

  const archived = /^ {2}AR +mm\/built-in\.a$/m;
  async function confined(): Promise<Timed> {
    // A new toolchain has yet to look for its files, as in a new run of kernrig.
    const toolchain = await findToolchain();
    const started = performance.now();
    const output = await attemptTool(toolchain, 'make', [...args, 'mm/'], { reads: [src], writes: [out], signal });
    const seconds = (performance.now() - started) / 1000;
    if (!archived.test(stdoutOf('make', output))) throw new EnvironmentError('make compiled nothing in the sandbox');
    return { ...output, seconds };
  }
  const afresh = (build: () => Promise<Timed>) => (): Promise<Timed> => {
    folder.remove(join(out, 'mm'));
    return build();
  };
  const times = await folder.alternate(5, { ours: afresh(confined), theirs: afresh(() => bare('mm/', archived)) });
  return [percentAtMost(2, { work: "a kernel's mm/, in the sandbox", against: 'make', ...times })];
}
