import { EnvironmentError } from '../../base/errors.js';
import { runsOnHost } from '../../build/toolchain/toolchain-choice.js';
import { sandboxObstacle } from '../../host/sandbox/set-up.js';
import type { Project } from '../../spec/project/project.js';
import type { KernelOptions } from '../setup/options.js';
import type { PatchSeries } from './series/series.js';

/** Refuses a series that came as mail, and so may be anyone's, if it would be built with all the user's rights. */
export async function requireSandbox(series: PatchSeries, cells: KernelOptions[], project: Project): Promise<void> {
  if (!series.patches.some(({ mailed }) => mailed) || !cells.some((it) => runsOnHost(it.toolchain, project))) return;
  const obstacle = await sandboxObstacle();
  if (!obstacle) return;
  const lines = [
    `this series came as mail, and this host cannot build it in a sandbox (${obstacle.reason})`,
    `to fix it: ${obstacle.fix}`,
    'if you trust the series with your files and your network, pass --unconfined',
  ];
  throw new EnvironmentError(lines.join('\n'));
}
