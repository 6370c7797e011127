import { type Architecture, toolPrefix } from '../../../base/architecture.js';
import { digest } from '../../../base/digest.js';
import { displayPath } from '../../../base/display-path.js';
import { EnvironmentError } from '../../../base/errors.js';
import { checkHost, kbuildPrograms, linkProbe, staticLibrary } from '../../../host/checks.js';
import { type Output, outputOf } from '../../../host/subprocess.js';
import { packagesOf } from '../../../host/tools.js';
import type { ContainerSpec } from '../../../spec/project/toolchains.js';
import { rememberJson } from '../../cache/json-file.js';
import type { BuildContext } from '../../context.js';
import { compilerCommand, identifyCompiler } from '../compiler.js';
import type { Toolchain } from '../toolchain.js';
import { openEngine } from './engine.js';
import { buildImage, findImage } from './image.js';
import { isMounted, mountsFor } from './mounts.js';

/** This script prints each argument that is not on PATH. */
const listMissing = 'for tool; do command -v "$tool" >/dev/null || echo "$tool"; done';

export async function containerToolchain(
  spec: ContainerSpec,
  arch: Architecture,
  context: BuildContext,
): Promise<Toolchain> {
  const { signal } = context;
  const engine = await openEngine('toolchain', context.jobs, signal);
  const { startInContainer } = await import('./tool-container.js');
  const image = await ('image' in spec ? findImage(engine, spec.image) : buildImage(engine, spec.dockerfile, context));
  const start: Toolchain['start'] = (program, args, options) =>
    startInContainer(engine, image, [program, ...args], options);
  const run = async (program: string, ...args: string[]): Promise<Output> =>
    outputOf(program, await start(program, args, { signal }), signal);

  const lacks = (names: string[], packages: string[]): EnvironmentError => {
    const where = 'image' in spec ? `the image ${spec.image}` : `the image of ${displayPath(spec.dockerfile)}`;
    return new EnvironmentError(
      `${where} lacks ${names.join(', ')}; add what Debian calls ${[...new Set(packages)].join(' ')}`,
    );
  };
  const requirePrograms = async (names: string[]): Promise<void> => {
    const missing = (await run('sh', '-c', listMissing, 'sh', ...names)).stdout.split('\n').filter(Boolean);
    const packages = missing.map((name) => packagesOf(name).apt);
    if (missing.length > 0) throw lacks(missing, packages);
  };
  const links = async (header: string, ...command: string[]): Promise<boolean> =>
    (await run('sh', ...linkProbe(header, command))).exitCode === 0;

  const prefix = toolPrefix(arch);
  const compiler = compilerCommand(spec.compiler ?? (image.env.CC || 'gcc'), arch);
  const id = digest('image', image.id, compiler, arch.name);
  const { description, flags } = await rememberJson(context.cache.note('toolchain', id), async () => {
    await requirePrograms([compiler, 'make', `${prefix}ld`, `${prefix}objcopy`]);
    const [banner, machine] = await Promise.all([run(compiler, '--version'), run(compiler, '-dumpmachine')]);
    if (banner.exitCode !== 0)
      throw new EnvironmentError(`${compiler} does not run in its image: ${banner.stderr.trim()}`);
    return identifyCompiler(compiler, arch, banner.stdout, machine.stdout);
  });
  return {
    arch,
    compiler,
    flags,
    prefix,
    description: `${description} in image ${image.id.slice(0, 12)}`,
    id,
    start,
    isHostFile: (path, paths) => isMounted(path, mountsFor(paths)),
    async check(work): Promise<void> {
      if (work === 'kernel') {
        await checkHost('sources');
        await requirePrograms(kbuildPrograms);
        if (arch.objtool && !(await links('gelf.h', 'gcc', '-lelf'))) throw lacks(['libelf headers'], ['libelf-dev']);
      } else if (!(await links('stdio.h', compiler, ...flags, '-static'))) {
        const { name, packages } = staticLibrary(arch);
        throw lacks([name], [packages.apt]);
      }
    },
  };
}
