import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Architecture } from '../../base/architecture.js';
import { EnvironmentError } from '../../base/errors.js';
import { attempt, capture } from '../../host/subprocess.js';
import { findProgram, osRelease, requireProgram } from '../../host/tools.js';
import { readIfThere } from '../../host/whole-file.js';
import { readJson, writeJson } from '../cache/json-file.js';
import type { BuildContext } from '../context.js';

export interface AptPackage {
  name: string;
  version: string;
  sha256: string;
  depends?: string;
}

/** The host's own suites; those and every newer one, which take much longer to read; or one of Debian's by itself. */
export type Suites = 'own' | 'newer' | { only: string };

/** A run may use apt several times, and should update the lists only once. */
const listsMaxAgeMs = 5 * 60_000;

function isNewer(a: AptPackage, b: AptPackage): boolean {
  const args = ['--compare-versions', a.version, 'gt', b.version];
  const { status, stderr, error } = spawnSync(requireProgram('dpkg'), args);
  if (status === 0 || status === 1) return status === 0;
  throw new EnvironmentError(`dpkg cannot compare ${a.version} with ${b.version}: ${error ?? stderr}`.trim());
}

export function newest<T extends AptPackage>(packages: T[]): T | undefined {
  return packages.length > 0 ? packages.reduce((best, other) => (isNewer(other, best) ? other : best)) : undefined;
}

/** Parses the output of `apt-cache show`. */
export function parsePackages(records: string): AptPackage[] {
  return records.split('\n\n').flatMap((record) => {
    const field = (key: string): string | undefined => new RegExp(`^${key}: (.+)$`, 'm').exec(record)?.[1];
    const [name, version, sha256] = [field('Package'), field('Version'), field('SHA256')];
    return name && version && sha256 ? [{ name, version, sha256, depends: field('Depends') }] : [];
  });
}

/** A private apt configuration, which needs no root and leaves the system's lists alone. */
interface Apt extends Disposable {
  names(prefix: string): Promise<string[]>;
  /** Every version of some packages. */
  show(...names: string[]): Promise<AptPackage[]>;
  /** The packages that installing these names or patterns on an empty system would take. */
  installation(wanted: string[]): Promise<AptPackage[]>;
  /** Fetches packages, checked against the archive's signature, into `folder`. */
  download(wanted: AptPackage[], folder: string): Promise<void>;
  /** apt's errors about the suites that it could not read. */
  complaints: string;
  /** Whether every suite that exists was read. */
  complete: boolean;
}

/** Debian's releases, oldest first. apt skips any that does not exist yet. */
const codenames = ['bullseye', 'bookworm', 'trixie', 'forky', 'duke'];
const keyring = '/usr/share/keyrings/debian-archive-keyring.gpg';

/** The host's Debian mirror and the suites that the host reads from it. Undefined on another distribution. */
export async function debianMirror(): Promise<{ uri: string; suites: string[] } | undefined> {
  const own = osRelease('VERSION_CODENAME') ?? '';
  if (osRelease('ID') !== 'debian' || !codenames.includes(own)) return undefined;
  const format = '$(RELEASE) $(COMPONENT) $(REPO_URI)';
  const listed = await capture('apt-get', ['indextargets', '--no-release-info', '--format', format]);
  const targets = listed.split('\n').map((line) => line.split(' '));
  const mirrors = targets.filter(
    ([suite, part]) => part === 'main' && [own, 'stable', 'testing', 'sid'].includes(suite ?? ''),
  );
  // Other vendors name their suites after Debian's, but have no -updates beside them.
  const updated = mirrors.find(([suite, , uri]) => targets.some((it) => it[0] === `${suite}-updates` && it[2] === uri));
  const uri = (updated ?? mirrors[0])?.[2];
  return uri ? { uri, suites: targets.filter((it) => it[2] === uri).map(([suite = '']) => suite) } : undefined;
}

const sourceLine = (mirror: string, suite: string): string =>
  `deb [${existsSync(keyring) ? `signed-by=${keyring} ` : ''}target=Packages] ${mirror} ${suite} main`;

/** The sources.list lines for newer Debian suites, on the host's own mirror. */
async function newerSuites(): Promise<string[]> {
  const mirror = await debianMirror();
  if (!mirror) return [];
  const newer = codenames.slice(codenames.indexOf(osRelease('VERSION_CODENAME') ?? ''));
  return [...newer.flatMap((name) => [name, `${name}-backports`]), 'sid']
    .filter((suite) => !mirror.suites.includes(suite))
    .map((suite) => sourceLine(mirror.uri, suite));
}

async function sourceLines(suites: Suites): Promise<string[]> {
  if (typeof suites === 'string')
    return [readIfThere('/etc/apt/sources.list') ?? '', ...(suites === 'own' ? [] : await newerSuites())];
  const mirror = await debianMirror();
  if (!mirror) throw new EnvironmentError(`this host's apt names no Debian mirror to read ${suites.only} from`);
  return [sourceLine(mirror.uri, suites.only)];
}

/** Ubuntu serves other architectures than x86 from a separate archive. */
function portsLine({ debian }: Architecture): string[] {
  const suite = osRelease('UBUNTU_CODENAME');
  const options = `arch=${debian} signed-by=/usr/share/keyrings/ubuntu-archive-keyring.gpg target=Packages`;
  return suite ? [`deb [${options}] http://ports.ubuntu.com/ubuntu-ports ${suite} main`] : [];
}

/** Reads the package lists of the host's architecture, or of a `foreign` one. */
export async function openApt(context: BuildContext, suites: Suites = 'newer', foreign?: Architecture): Promise<Apt> {
  if (!findProgram('apt-get')) throw new EnvironmentError('kernels from packages need apt; try --kernel next');
  const { signal } = context;
  const inputs = [...(suites === 'newer' ? [] : [suites]), ...(foreign ? [foreign.name] : [])];
  const tree = await context.cache.tree({ kind: 'apt', label: 'package lists', inputs });
  try {
    const at = (name: string): string => join(tree.folder, name);
    for (const folder of ['lists/partial', 'cache/archives/partial']) mkdirSync(at(folder), { recursive: true });
    const sources = [...(await sourceLines(suites)), ...(foreign ? portsLine(foreign) : [])];
    writeFileSync(at('sources.list'), [...sources, ''].join('\n'));
    const settings = [
      `Dir::Etc::SourceList "${at('sources.list')}";`,
      `Dir::State::Lists "${at('lists')}";`,
      `Dir::Cache "${at('cache')}";`,
      'Dir::Cache::pkgcache "pkgcache.bin";',
      'Acquire::Languages "none";',
      'APT::Sandbox::User "";',
      ...['Pre-Invoke', 'Post-Invoke', 'Post-Invoke-Success'].map((hook) => `#clear APT::Update::${hook};`),
    ];
    if (typeof suites === 'object') {
      const ignored = ['Etc::SourceParts', 'Etc::Preferences', 'Etc::PreferencesParts', 'State::status'];
      settings.push(...ignored.map((name) => `Dir::${name} "/dev/null";`), 'APT::Default-Release "";');
    }
    if (foreign) {
      settings.push(`APT::Architecture "${foreign.debian}";`, '#clear APT::Architectures;');
      settings.push(`APT::Architectures { "${foreign.debian}"; };`, 'Dir::State::status "/dev/null";');
    }
    writeFileSync(at('apt.conf'), `${settings.join('\n')}\n`);
    const config = ['--quiet', '--config-file', at('apt.conf')];
    let complaints = '';
    const complete = (): boolean => !/Failed to fetch/.test(complaints);
    if (Math.abs(Date.now() - (readJson<number>(at('updated.json')) ?? 0)) > listsMaxAgeMs) {
      using _task = context.progress.task(`asking apt which ${foreign ? `${foreign.name} ` : ''}packages it has`);
      const updated = await attempt('apt-get', [...config, 'update'], { signal, descriptors: [tree.fd] });
      complaints = updated.stderr.trim();
      if (complete()) writeJson(at('updated.json'), Date.now());
    }
    return {
      complaints,
      complete: complete(),
      async names(prefix: string): Promise<string[]> {
        return (await capture('apt-cache', [...config, 'pkgnames', prefix], { signal })).split('\n').filter(Boolean);
      },
      async show(...names: string[]): Promise<AptPackage[]> {
        // apt fails on a name that it does not know, or takes it for a pattern.
        const { stdout } = await attempt('apt-cache', [...config, 'show', ...names], { signal });
        return parsePackages(stdout).filter(({ name }) => names.includes(name));
      },
      async installation(this: Apt, wanted: string[]): Promise<AptPackage[]> {
        const empty = ['-o', 'Dir::State::status=/dev/null', '-o', 'Dir::Cache::pkgcache='];
        const args = [...config, ...empty, '--simulate', '--no-install-recommends', 'install', ...wanted];
        const plan = await capture('apt-get', args, { signal });
        const versions = new Map(
          [...plan.matchAll(/^Inst ([^\s:]+)\S* \((\S+)/gm)].map(([, name = '', version]) => [name, version]),
        );
        const chosen = (await this.show(...versions.keys())).filter(
          ({ name, version }) => versions.get(name) === version,
        );
        return [...new Map(chosen.map((it) => [it.name, it])).values()];
      },
      async download(wanted: AptPackage[], folder: string): Promise<void> {
        using _downloading = context.progress.task(`downloading ${wanted[0]?.name} ${wanted[0]?.version}`);
        const pinned = wanted.map(({ name, version }) => `${name}=${version}`);
        await capture('apt-get', [...config, 'download', ...pinned], { cwd: folder, signal });
      },
      [Symbol.dispose]: tree[Symbol.dispose],
    };
  } catch (error) {
    tree[Symbol.dispose]();
    throw error;
  }
}
