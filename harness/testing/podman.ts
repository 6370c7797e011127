import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { digest } from '../base/digest.js';
import { packageFile } from '../base/package-files.js';
import { cacheFolder } from '../build/cache/location.js';
import { lock } from '../host/lock.js';
import { attempt, capture, spawnTethered } from '../host/subprocess.js';
import { writeFiles } from './cli.js';

/** The base image of the shipped Dockerfiles. The tests make it with debootstrap, and never contact a registry. */
export const baseImage = 'docker.io/library/debian:bookworm-slim';

/** The packages that the shipped Dockerfiles install. The containers have no network, so the base must hold them. */
function shippedPackages(): string[] {
  const texts = readdirSync(packageFile('toolchains')).map((name) =>
    readFileSync(packageFile('toolchains', name), 'utf8'),
  );
  return [
    ...new Set(texts.flatMap((text) => /--no-install-recommends([^&]+)/.exec(text)?.[1]?.match(/[\w.+-]+/g) ?? [])),
  ];
}

async function debianMirror(): Promise<string> {
  const listed = await capture('apt-get', ['indextargets', '--format', '$(ORIGIN) $(LABEL) $(REPO_URI)']);
  const mirror = /^Debian Debian (\S+)$/m.exec(listed)?.[1];
  if (!mirror) throw new Error("these tests need a Debian mirror among apt's sources");
  return mirror;
}

function settings(store: string, run: string): Record<string, string> {
  return {
    'containers.conf': `
      [containers]
      netns = "none"
      cgroups = "no-conmon"
      default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]
      [engine]
      runtime = "runc"
      cgroup_manager = "cgroupfs"
      events_logger = "file"
      tmp_dir = "${run}/tmp"
      [network]
      network_config_dir = "${run}/networks"`,
    'storage.conf': `
      [storage]
      driver = "overlay"
      graphroot = "${store}/images"
      runroot = "${run}/storage"`,
    'registries.conf': `
      [[registry]]
      location = "docker.io"
      blocked = true`,
  };
}

/**
 * Starts a private podman as root, with its own socket, storage and mount namespace, and no network. Its images are
 * kept beside the cache, because the base image takes minutes to make. A test that has no use for that image can leave it out.
 */
export async function startPodman({ withBaseImage = true } = {}) {
  const packages = shippedPackages();
  const store = `${cacheFolder().folder}-podman-${digest(packages).slice(0, 8)}`;
  mkdirSync(store, { recursive: true });
  const held = await lock(join(store, 'lock'), 'exclusive', new AbortController().signal);
  // podman's container database refers to the folders of the previous run.
  rmSync(join(store, 'images/libpod'), { recursive: true, force: true });
  const run = mkdtempSync(join(tmpdir(), 'podman-'));
  writeFiles(run, settings(store, run));
  const env = {
    CONTAINERS_CONF: join(run, 'containers.conf'),
    CONTAINERS_STORAGE_CONF: join(run, 'storage.conf'),
    CONTAINERS_REGISTRIES_CONF: join(run, 'registries.conf'),
  };
  const socket = join(run, 'engine.sock');
  const url = `unix://${socket}`;
  const service = spawnTethered('unshare', ['--mount', 'podman', 'system', 'service', '--time=0', url], { env });
  let said = '';
  let ended = false;
  for (const stream of [service.stdout, service.stderr]) stream.on('data', (text) => (said += text));
  void service.exited.then(() => (ended = true));
  while (!existsSync(socket)) {
    if (ended) throw new Error(`podman did not start: ${said}`);
    await setTimeout(100);
  }

  const podman = async (...args: string[]): Promise<string> =>
    (await capture('podman', ['--url', url, ...args], { env })).trim();
  if (
    withBaseImage &&
    (await attempt('podman', ['--url', url, 'image', 'exists', baseImage], { env })).exitCode !== 0
  ) {
    const [root, tarball] = [join(store, 'root'), join(store, 'root.tar')];
    const options = ['--variant=minbase', `--include=${packages.join(',')}`];
    rmSync(root, { recursive: true, force: true });
    await capture('unshare', ['--mount', 'debootstrap', ...options, 'bookworm', root, await debianMirror()]);
    await capture('tar', ['--create', '--file', tarball, '--exclude=*.deb', '--directory', root, '.']);
    await podman('import', tarball, baseImage);
    for (const path of [root, tarball]) rmSync(path, { recursive: true });
  }
  return {
    /** The environment that makes kernrig use this engine. */
    env: { DOCKER_HOST: url },
    podman,
    async stop(): Promise<void> {
      await podman('rm', '--all', '--force', '--time=0');
      service.kill();
      await service.exited;
      rmSync(run, { recursive: true, force: true });
      held[Symbol.dispose]();
    },
  };
}
