import { randomUUID } from 'node:crypto';
import { readdirSync, readFileSync, readlinkSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { digest, digestFile } from '../../../base/digest.js';
import { displayPath } from '../../../base/display-path.js';
import { EnvironmentError } from '../../../base/errors.js';
import { shellJoin } from '../../../base/shell-line.js';
import type { BuildContext } from '../../context.js';
import { callEngine, type Engine, type Quota } from './engine.js';

export interface Image {
  /** The image's digest in hex. Unlike a tag, it cannot change during a run. */
  id: string;
  /** As Debian spells it, such as amd64. */
  architecture: string;
  env: Record<string, string>;
}

function lookUp({ client }: Engine, name: string): Promise<Image | undefined> {
  return callEngine(`look up the image ${name}`, async () => {
    try {
      const { Id, Config, Architecture } = await client.container.dockerode.getImage(name).inspect();
      const env = Object.fromEntries((Config?.Env ?? []).map((it) => it.split(/=(.*)/s)));
      return { id: Id.replace(/^sha256:/, ''), architecture: Architecture, env };
    } catch (error) {
      if (error instanceof Error && 'statusCode' in error && error.statusCode === 404) return undefined;
      throw error;
    }
  });
}

/** Looks an image up locally. Without this check, testcontainers would silently pull it. */
export async function findImage(engine: Engine, name: string): Promise<Image> {
  const image = await lookUp(engine, name);
  if (image) return image;
  const pull = shellJoin(['pull', name]);
  throw new EnvironmentError(`the engine has no image ${name}; to fix it: docker ${pull}, or podman ${pull}`);
}

const neverCopied = ['.git', '.kernrig', 'node_modules'];

/** Lists the files under a folder, each with a value that identifies its content. */
function filesUnder(root: string, folder = ''): [path: string, content: unknown][] {
  return readdirSync(join(root, folder), { withFileTypes: true })
    .filter(({ name }) => !neverCopied.includes(name))
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .flatMap((entry): [string, unknown][] => {
      const path = join(folder, entry.name);
      const file = join(root, path);
      if (entry.isDirectory()) return filesUnder(root, path);
      if (entry.isSymbolicLink()) return [[path, readlinkSync(file)]];
      return entry.isFile() ? [[path, [digestFile(file), statSync(file).mode & 0o100]]] : [];
    });
}

/** The build context is the Dockerfile's folder, but only if the Dockerfile copies from it. */
function contextOf(dockerfile: string): [path: string, content: unknown][] {
  const copies = /^\s*(?:COPY|ADD)\s|--mount\b/im.test(readFileSync(dockerfile, 'utf8'));
  return copies ? filesUnder(dirname(dockerfile)) : [[basename(dockerfile), digestFile(dockerfile)]];
}

export function buildQuota({ Memory, CpuPeriod, CpuQuota, CgroupParent }: Quota): Record<string, unknown> {
  // Podman runs build steps in the "parent" cgroup itself, so it would limit our cgroup and try to remove it.
  const cgroupparent = CgroupParent && `${CgroupParent}/kernrig-${randomUUID()}`;
  const limits = { memory: Memory, cpuperiod: CpuPeriod, cpuquota: CpuQuota, cgroupparent };
  return Object.fromEntries(Object.entries(limits).filter(([, value]) => value !== undefined));
}

/** Builds through dockerode, since testcontainers' builder shows no output, sets no quota and hides why it failed. */
async function build(
  engine: Engine,
  dockerfile: string,
  files: string[],
  tag: string,
  context: BuildContext,
): Promise<void> {
  const { progress, signal } = context;
  using _task = progress.task(`building an image from ${displayPath(dockerfile)}`);
  const { dockerode } = engine.client.container;
  const options = { t: tag, dockerfile: basename(dockerfile), forcerm: true, abortSignal: signal };
  const input = { context: dirname(dockerfile), src: files };
  const output = await dockerode.buildImage(input, { ...options, ...buildQuota(engine.quota) });
  for await (const record of createInterface(output)) {
    const { stream = '', error }: { stream?: string; error?: string } = JSON.parse(record || '{}');
    if (error) throw new Error(error);
    for (const line of stream.split(/[\r\n]+/)) if (line.trim()) progress.note(`  ${line}`);
  }
}

/** Builds a Dockerfile's image once. The tag is a digest of the context, so a stale image is never used. */
export async function buildImage(engine: Engine, dockerfile: string, context: BuildContext): Promise<Image> {
  const files = contextOf(dockerfile);
  const tag = `localhost/kernrig-toolchain:${digest(basename(dockerfile), files)}`;
  const known = await lookUp(engine, tag);
  if (known) return known;
  // Concurrent builds would give two image ids, and every kernel would be built twice.
  using _lock = await context.cache.tree({ kind: 'image', label: `the image of ${dockerfile}`, inputs: [tag] });
  if (!(await lookUp(engine, tag))) {
    const paths = files.map(([path]) => path);
    await callEngine(`build ${displayPath(dockerfile)}`, () => build(engine, dockerfile, paths, tag, context));
  }
  const built = await lookUp(engine, tag);
  if (!built)
    throw new EnvironmentError(`cannot build ${displayPath(dockerfile)}: the engine gave up, and did not say why`);
  return built;
}
