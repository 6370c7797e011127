import { EnvironmentError } from '../base/errors.js';
import { describeUnmet, type Need } from './checks.js';
import { findProgram, installLine, packageManager } from './tools.js';

/** Installs missing packages with apt. It stays on the terminal, since sudo may ask for a password. */
export async function installPackages(gaps: Need[], signal: AbortSignal): Promise<void> {
  const wanted = gaps.map((gap) => gap.packages);
  const asRoot = process.getuid?.() === 0;
  if (packageManager() !== 'apt' || (!asRoot && !findProgram('sudo'))) throw new EnvironmentError(describeUnmet(gaps));
  const packages = [...new Set(wanted.map(({ apt }) => apt))];
  process.stderr.write(`kernrig: installing with apt${asRoot ? '' : ', through sudo'}: ${packages.join(' ')}\n`);
  // Every run imports this file, and execa is slow to load.
  const { execa } = await import('execa');
  const apt = async (...args: string[]): Promise<boolean> => {
    const settings = ['-qq', '-o', 'DPkg::Lock::Timeout=300', '-o', 'Dpkg::Use-Pty=0'];
    const command = ['DEBIAN_FRONTEND=noninteractive', 'apt-get', ...settings, ...args];
    const options = { stdio: ['ignore', 'ignore', 'inherit'], reject: false, cancelSignal: signal } as const;
    return !(await (asRoot ? execa('env', command, options) : execa('sudo', ['env', ...command], options))).failed;
  };
  // One unreachable repository fails an update, yet the packages may all be in the others.
  await apt('update');
  if (!(await apt('install', '--yes', '--no-install-recommends', ...packages))) {
    throw new EnvironmentError(`apt could not install them; try: ${installLine(wanted)}`);
  }
}
