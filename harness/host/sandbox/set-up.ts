import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { EnvironmentError } from '../../base/errors.js';
import type { Need } from '../checks.js';
import { installPackages } from '../install.js';
import { findProgram, installLine, packaged } from '../tools.js';
import { readIfThere } from '../whole-file.js';
import { trySandbox } from './bubblewrap.js';

/** Why this host cannot confine a build, and what the user can do about that. */
export interface Obstacle {
  reason: string;
  fix: string;
}

export const bubblewrap: Need = {
  name: 'bubblewrap',
  packages: packaged('bubblewrap'),
  met: async () => !!findProgram('bwrap'),
};

const setting = (root: string, name: string): string | undefined =>
  readIfThere(join(root, 'proc/sys', name.replaceAll('.', '/')))?.trim();

const inContainer = (root: string): boolean =>
  ['.dockerenv', 'run/.containerenv'].some((marker) => existsSync(join(root, marker)));

/** Since 24.04, Ubuntu gives a user namespace its rights only if the program has an AppArmor profile that says so. */
const needsProfile = (root: string): boolean =>
  !inContainer(root) && setting(root, 'kernel.apparmor_restrict_unprivileged_userns') === '1';

const profileFile = 'etc/apparmor.d/kernrig-bwrap';

// The profile names only the distribution's bwrap, which a user cannot replace with another program.
const profile = `# Written by "kernrig doctor --install". It lets bubblewrap create user namespaces.
abi <abi/4.0>,

profile bwrap /usr/bin/bwrap flags=(unconfined) {
  userns,
}
`;

/** Says how to let bubblewrap work on the host whose files lie under `root`. */
export function sandboxFix(root = '/'): string {
  if (!findProgram('bwrap')) return installLine([bubblewrap.packages]);
  if (inContainer(root))
    return 'start this container with --security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined';
  if (needsProfile(root)) return 'run "kernrig doctor --install", which adds an AppArmor profile for /usr/bin/bwrap';
  const switches = { 'kernel.unprivileged_userns_clone': 1, 'user.max_user_namespaces': 10_000 };
  const off = Object.entries(switches).find(([name]) => setting(root, name) === '0');
  return off ? `sudo sysctl -w ${off.join('=')}` : 'let this user create user namespaces';
}

/** Returns undefined if builds can be confined. */
export async function sandboxObstacle(): Promise<Obstacle | undefined> {
  const reason = await trySandbox();
  return reason === undefined ? undefined : { reason, fix: sandboxFix() };
}

/**
 * Installs bubblewrap and loads an AppArmor profile for it, if the host lacks them. It stays on the terminal, since sudo
 * may ask for a password. A refusal is no error, because the user's own code builds without the sandbox.
 */
export async function setUpSandbox(signal: AbortSignal, root = '/'): Promise<void> {
  if (!(await bubblewrap.met()))
    await installPackages([bubblewrap], signal).catch((error) => {
      if (!(error instanceof EnvironmentError)) throw error;
    });
  if (!needsProfile(root) || !findProgram('bwrap') || (await trySandbox()) === undefined) return;
  const file = join(root, profileFile);
  process.stderr.write(`kernrig: letting bubblewrap create user namespaces, with the AppArmor profile ${file}\n`);
  const script = ['-c', 'printf %s "$2" >"$1" && apparmor_parser --replace "$1"', 'sh', file, profile];
  const options = { stdio: ['ignore', 'ignore', 'inherit'], reject: false, cancelSignal: signal } as const;
  const { execa } = await import('execa');
  await (process.getuid?.() === 0 ? execa('sh', script, options) : execa('sudo', ['sh', ...script], options));
}
