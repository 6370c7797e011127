import { basename } from 'node:path';
import { capture } from '../host/subprocess.js';
import { requireProgram } from '../host/tools.js';
import { digest, digestFile } from './digest.js';

/** An installed compiler, with the host's binutils. */
export interface Toolchain {
  compiler: string;
  /** As results show it: `gcc 12.2.0`. */
  description: string;
  /** Changes whenever the compiler, assembler or linker does. */
  id: string;
}

/** Finds and identifies a compiler by its name or path. */
export async function findToolchain(name = 'gcc'): Promise<Toolchain> {
  const compiler = requireProgram(name);
  const tools = [compiler, requireProgram('ld'), requireProgram('as')];
  const versions = await Promise.all(tools.map((tool) => capture(tool, ['--version'])));
  const version = /\d+\.\d+\.\d+(?=\s|$)/.exec(versions[0] ?? '')?.[0] ?? 'of unknown version';
  return { compiler, description: `${basename(name)} ${version}`, id: digest(versions, tools.map(digestFile)) };
}

/** The whole environment of a compiler: nothing of the user's, such as ARCH or KCFLAGS, may change a build unseen. */
export function buildEnvironment(): Record<string, string | undefined> {
  const { PATH, HOME, TMPDIR } = process.env;
  return {
    PATH,
    HOME,
    TMPDIR,
    LC_ALL: 'C',
    KBUILD_BUILD_USER: 'kernrig',
    KBUILD_BUILD_HOST: 'kernrig',
    KBUILD_BUILD_VERSION: '1',
    KBUILD_BUILD_TIMESTAMP: 'Thu Jan  1 00:00:00 UTC 1970',
  };
}
