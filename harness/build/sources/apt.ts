import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { EnvironmentError } from '../../errors.js';
import { attempt, capture } from '../../host/subprocess.js';
import { findProgram, osRelease } from '../../host/tools.js';
import type { BuildContext } from '../context.js';

export interface AptPackage {
  name: string;
  version: string;
  sha256: string;
}

/** An apt of our own, which needs no root and leaves the system's lists alone. */
export interface Apt extends Disposable {
  /** Every version of the packages whose names start with `prefix`. */
  find(prefix: string): Promise<AptPackage[]>;
  /** Fetches a package, checked against the archive's signature, into `folder`. */
  download(wanted: AptPackage, folder: string): Promise<void>;
  /** What went wrong with the suites that could not be read. */
  complaints: string;
  /** Whether every suite that exists was read. */
  complete: boolean;
}

/** Debian's releases, oldest first. One that does not exist yet is passed over. */
const codenames = ['bullseye', 'bookworm', 'trixie', 'forky', 'duke'];
const keyring = '/usr/share/keyrings/debian-archive-keyring.gpg';

/** Lines for the Debian suites that are newer than the host's, on the host's own mirror. */
async function newerSuites(): Promise<string[]> {
  const own = osRelease('VERSION_CODENAME') ?? '';
  if (osRelease('ID') !== 'debian' || !codenames.includes(own)) return [];
  const format = '$(RELEASE) $(COMPONENT) $(REPO_URI)';
  const listed = await capture('apt-get', ['indextargets', '--no-release-info', '--format', format]);
  const targets = listed.split('\n').map((line) => line.split(' '));
  const mirrors = targets.filter(
    ([suite, part]) => part === 'main' && [own, 'stable', 'testing', 'sid'].includes(suite ?? ''),
  );
  // Other vendors name their suites after Debian's, but have no -updates beside them.
  const updated = mirrors.find(([suite, , uri]) => targets.some((it) => it[0] === `${suite}-updates` && it[2] === uri));
  const mirror = (updated ?? mirrors[0])?.[2];
  if (!mirror) return [];
  return [...codenames.slice(codenames.indexOf(own)).flatMap((name) => [name, `${name}-backports`]), 'sid']
    .filter((suite) => !targets.some((it) => it[0] === suite && it[2] === mirror))
    .map(
      (suite) => `deb [${existsSync(keyring) ? `signed-by=${keyring} ` : ''}target=Packages] ${mirror} ${suite} main`,
    );
}

/** Reads the package lists of the host's suites and of newer ones. */
export async function openApt(context: BuildContext): Promise<Apt> {
  if (!findProgram('apt-get')) throw new EnvironmentError('the kernel source "debian" needs apt; try --kernel next');
  const { signal } = context;
  const tree = await context.cache.tree({ kind: 'apt', label: 'package lists', inputs: [] });
  try {
    using _task = context.progress.task('asking apt which kernels it has');
    const at = (name: string): string => join(tree.folder, name);
    for (const folder of ['lists/partial', 'cache/archives/partial']) mkdirSync(at(folder), { recursive: true });
    const own = existsSync('/etc/apt/sources.list') ? readFileSync('/etc/apt/sources.list', 'utf8') : '';
    writeFileSync(at('sources.list'), [own, ...(await newerSuites()), ''].join('\n'));
    const settings = [
      `Dir::Etc::SourceList "${at('sources.list')}";`,
      `Dir::State::Lists "${at('lists')}";`,
      `Dir::Cache "${at('cache')}";`,
      'Dir::Cache::pkgcache "pkgcache.bin";',
      'Acquire::Languages "none";',
      'APT::Sandbox::User "";',
      ...['Pre-Invoke', 'Post-Invoke', 'Post-Invoke-Success'].map((hook) => `#clear APT::Update::${hook};`),
    ];
    writeFileSync(at('apt.conf'), `${settings.join('\n')}\n`);
    const config = ['--quiet', '--config-file', at('apt.conf')];
    const { stderr } = await attempt('apt-get', [...config, 'update'], { signal, descriptors: [tree.fd] });
    return {
      complaints: stderr.trim(),
      complete: !/Failed to fetch/.test(stderr),
      async find(prefix: string): Promise<AptPackage[]> {
        const names = (await capture('apt-cache', [...config, 'pkgnames', prefix], { signal }))
          .split('\n')
          .filter(Boolean);
        if (names.length === 0) return [];
        const records = await capture('apt-cache', [...config, 'show', ...names], { signal });
        return records.split('\n\n').flatMap((record) => {
          const field = (key: string): string | undefined => new RegExp(`^${key}: (.+)$`, 'm').exec(record)?.[1];
          const [name, version, sha256] = [field('Package'), field('Version'), field('SHA256')];
          return name && version && sha256 ? [{ name, version, sha256 }] : [];
        });
      },
      async download({ name, version }: AptPackage, folder: string): Promise<void> {
        using _downloading = context.progress.task(`downloading ${name} ${version}`);
        await capture('apt-get', [...config, 'download', `${name}=${version}`], { cwd: folder, signal });
      },
      [Symbol.dispose]: tree[Symbol.dispose],
    };
  } catch (error) {
    tree[Symbol.dispose]();
    throw error;
  }
}
