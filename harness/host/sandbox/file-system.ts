import { readdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { isUnder, routeTo } from './paths.js';

/** The absolute paths that a confined program uses, besides the system's programs and libraries. */
export interface SandboxPaths {
  cwd?: string;
  reads?: string[];
  writes?: string[];
}

/** One option of bwrap. Each puts something at the path that it has on the host. */
interface Entry {
  option: '--tmpfs' | '--bind' | '--ro-bind' | '--symlink' | '--dir';
  path: string;
  source?: string;
}

const systemFolders = '/usr /usr/local /bin /sbin /lib /lib32 /lib64 /libx32 /nix/store /gnu/store'.split(' ');

/** What compilers and interpreters read in /etc. The rest is hidden, since it has keys and passwords. */
const toolSettings =
  /^(alternatives|ld\.so\.(cache|conf|conf\.d)|passwd|group|nsswitch\.conf|localtime|\w+[-_](release|version)|perl|python[\d.]*|clang.*|env\.d)$/;
const opensslSettings = ['/etc/ssl/openssl.cnf', '/etc/pki/tls/openssl.cnf', '/etc/crypto-policies'];

/** Whether a real path is one that every sandbox shows. */
export function isSystemPath(path: string): boolean {
  const home = ownHome();
  return systemFolders.some((folder) => isUnder(path, folder)) && !(home && isUnder(path, home));
}

/** The home folder. An account that has none of its own, such as a daemon's, has / or a system folder instead. */
export function ownHome(): string | undefined {
  const real = routeTo(homedir())?.real;
  return real && !/^(\/usr)?(\/s?bin)?\/?$|^\/(tmp$|dev\/)/.test(real) ? real : undefined;
}

/** These folders are never mounted whole, even for a source file that lies directly in one. */
const isTooWide = (path: string): boolean =>
  (isUnder(ownHome() ?? '/', path) && !systemFolders.includes(path)) ||
  /^\/(tmp|dev\/shm)$|^\/(proc|sys|dev(?!\/shm\/))(\/|$)/.test(path);

function entriesFor(path: string, option: Entry['option']): Entry[] {
  const route = routeTo(path);
  if (!route) return [];
  const entries: Entry[] = [
    ...route.links.map(({ path, target }): Entry => ({ option: '--symlink', path, source: target })),
    ...route.detours.map((path): Entry => ({ option: '--dir', path })),
  ];
  const { real } = route;
  if (option === '--tmpfs' || option === '--dir') return [...entries, { option, path: real }];
  return isTooWide(real) ? [] : [...entries, { option, path: real, source: real }];
}

/** Lists the mounts and symlinks from the root down, without those that an outer mount provides. */
function planOf({ cwd, reads = [], writes = [] }: SandboxPaths): Entry[] {
  const settings = readdirSync('/etc').flatMap((name) => (toolSettings.test(name) ? `/etc/${name}` : []));
  const readable = new Set([...systemFolders, ...settings, ...opensslSettings, ...reads, ...(cwd ? [cwd] : [])]);
  const wanted = [
    ...entriesFor('/tmp', '--tmpfs'),
    // An empty file system covers the home folder, which may lie under /usr.
    ...(ownHome() ? entriesFor(homedir(), '--tmpfs') : []),
    ...writes.flatMap((path) => entriesFor(path, '--bind')),
    ...[...readable].flatMap((path) => entriesFor(path, '--ro-bind')),
    ...(cwd ? entriesFor(cwd, '--dir') : []),
  ];
  const plan: Entry[] = [];
  for (const entry of wanted.sort((a, b) => a.path.length - b.path.length)) {
    const isProvided =
      shownBy(plan, entry.path) || plan.some(({ path, option }) => path === entry.path && option === entry.option);
    if (!isProvided || entry.option === '--bind' || entry.option === '--tmpfs') plan.push(entry);
  }
  return plan;
}

function shownBy(plan: Entry[], real: string): boolean {
  const mount = plan.findLast(({ option, path }) => /bind|tmpfs/.test(option) && isUnder(real, path));
  return mount !== undefined && mount.option !== '--tmpfs';
}

/** Returns the `candidates` that exist on the host, and of which the sandbox shows nothing. */
export function hiddenAmong(candidates: string[], paths: SandboxPaths): string[] {
  const plan = planOf(paths);
  return candidates.filter((candidate) => {
    const real = routeTo(candidate)?.real;
    if (!real || /^\/(proc|dev)(\/|$)/.test(real)) return false;
    return !shownBy(plan, real) && !plan.some(({ path }) => isUnder(path, real));
  });
}

/** The arguments of bwrap that make the sandbox's file system. Only `writes`, and an empty /tmp and /dev, are writable. */
export function fileSystemArguments(paths: SandboxPaths): string[] {
  const home = ownHome();
  return [
    ...['--proc', '/proc', '--dev', '/dev'],
    ...planOf(paths).flatMap(({ option, source, path }) => (source ? [option, source, path] : [option, path])),
    ...(home ? ['--remount-ro', home] : []),
    ...['--remount-ro', '/', '--chdir', paths.cwd ?? '/'],
  ];
}
