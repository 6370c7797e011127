import { createHash } from 'node:crypto';
import { closeSync, createReadStream, openSync, readdirSync, readSync, renameSync, rmSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import * as z from 'zod';
import { displayPath } from '../../base/display-path.js';
import { UsageError } from '../../base/errors.js';
import { scratchFolder } from '../../host/scratch.js';
import { attempt, capture } from '../../host/subprocess.js';
import { readJson, writeJson } from '../cache/json-file.js';
import { suitsKbuild } from '../cache/location.js';
import type { BuildContext } from '../context.js';
import { digestOnce } from '../sources/tarball.js';
import type { Toolchain } from '../toolchain/toolchain.js';
import { compilerOf } from './finished-kernel.js';
import type { Kernel } from './kernel.js';
import { openStoredKernel, storedNames } from './stored-kernel.js';

// A built kernel as one file: a tar archive of a description, and of the stored files as a second, compressed archive.

const [descriptionName, contentName] = ['kernrig-kernel.json', 'kernel.tar.gz'];

const descriptionSchema = z.object({
  version: z.literal(1),
  /** Of the second archive. */
  sha256: z.string(),
  arch: z.string(),
  release: z.string().regex(/^[\w.+~-]+$/),
  source: z.string(),
  commit: z.string().optional(),
  profile: z.string().optional(),
  bus: z.enum(['mmio', 'pci']).optional(),
  debugFolders: z.array(z.string().refine(suitsKbuild)),
});

type Description = z.output<typeof descriptionSchema>;

async function sha256Of(file: string): Promise<string> {
  const hash = createHash('sha256');
  await pipeline(createReadStream(file), hash);
  return hash.digest('hex');
}

/** A tar archive starts with the name of its first member. */
export function isKernelFile(path: string): boolean {
  if (!statSync(path).isFile()) return false;
  const [start, fd] = [Buffer.alloc(descriptionName.length), openSync(path, 'r')];
  try {
    readSync(fd, start);
  } finally {
    closeSync(fd);
  }
  return start.toString() === descriptionName;
}

/** Writes a kernel that kernrig has built to a file, and returns the file's SHA-256. */
export async function saveKernelFile(kernel: Kernel, file: string, context: BuildContext): Promise<string> {
  const { release, source, commit, profile, bus, debugFolders, toolchain } = kernel;
  if (!kernel.cacheKey) throw new UsageError(`kernrig did not build ${source}, and so cannot save it`);
  using _task = context.progress.task(`saving ${release} as ${displayPath(resolve(file))}`);
  await using scratch = await scratchFolder(dirname(resolve(file)));
  const options = { cwd: scratch.path, signal: context.signal };
  const create = ['--create', '--owner=0', '--group=0', '--numeric-owner', '--hard-dereference', '--file'];
  const stored = ['--directory', dirname(kernel.image), ...storedNames(toolchain.arch)];
  await capture('tar', ['--gzip', ...create, contentName, ...stored], options);
  const sha256 = await sha256Of(join(scratch.path, contentName));
  const facts = { arch: toolchain.arch.name, release, source, commit, profile, bus, debugFolders };
  writeJson(join(scratch.path, descriptionName), { version: 1, sha256, ...facts } satisfies Description);
  await capture('tar', [...create, 'whole', descriptionName, contentName], options);
  renameSync(join(scratch.path, 'whole'), file);
  return sha256Of(file);
}

async function takeIn(file: string, draft: string, { arch }: Toolchain, context: BuildContext): Promise<Description> {
  const shown = displayPath(file);
  const damaged = (why: string): UsageError => new UsageError(`${shown} is damaged: ${why}; get a new copy`);
  async function extract(archive: string, names: string[]): Promise<void> {
    const args = ['--extract', '--no-same-owner', '--no-same-permissions', '--force-local', '--file', archive];
    const { exitCode, stderr } = await attempt('tar', [...args, ...names], { cwd: draft, signal: context.signal });
    if (exitCode !== 0) throw damaged(stderr.split('\n')[0] ?? '');
    // A link could lead to any file of this user.
    const odd = readdirSync(draft, { recursive: true, withFileTypes: true }).find(
      (entry) => !entry.isFile() && !entry.isDirectory(),
    );
    if (odd) throw damaged(`its ${odd.name} is not a plain file`);
  }

  using _task = context.progress.task(`verifying ${shown}, whose SHA-256 is ${await sha256Of(file)}`);
  await extract(file, [descriptionName, contentName]);
  const stated = readJson<{ version?: unknown }>(join(draft, descriptionName));
  if (typeof stated?.version === 'number' && stated.version > 1)
    throw new UsageError(`${shown} was saved by a newer kernrig; upgrade this one`);
  const { data: description } = descriptionSchema.safeParse(stated);
  if (!description) throw damaged(`its ${descriptionName} cannot be read`);
  if (description.arch !== arch.name)
    throw new UsageError(`${shown} holds a kernel for ${description.arch}; pass --arch ${description.arch}`);
  if ((await sha256Of(join(draft, contentName))) !== description.sha256) throw damaged('its checksum does not match');
  await extract(contentName, storedNames(arch));
  rmSync(join(draft, contentName));
  return description;
}

/** Opens a saved kernel as a finished one. It is kept apart from the kernels that kernrig builds, and replaces none. */
export async function openKernelFile(file: string, toolchain: Toolchain, context: BuildContext): Promise<Kernel> {
  const recipe = { kind: 'saved', label: file, inputs: [digestOnce(file, context), toolchain.arch.name] };
  const artifact = await context.cache.artifact(recipe, (draft) => takeIn(file, draft, toolchain, context));
  const { release, source, commit, profile, bus, debugFolders } = artifact.facts;
  const stored = openStoredKernel(artifact, toolchain.arch, context);
  return {
    ...{ ...stored, release, commit, profile, bus, debugFolders, toolchain },
    source: `${displayPath(file)}, built from ${source}`,
    builtWith: compilerOf(stored.config),
    readSource: () => undefined,
  };
}
