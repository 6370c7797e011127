import { join } from 'node:path';
import { CodeError, EnvironmentError } from '../../base/errors.js';
import { readIfThere } from '../../host/whole-file.js';
import { gccMajor } from './compiler.js';

/** Each GCC with the first Linux that was released after it, newest first. */
const firstLinuxAfter = [
  { gcc: 16, version: 7, patchlevel: 1 },
  { gcc: 15, version: 6, patchlevel: 15 },
];

interface FailedBuild {
  /** The descriptions of the toolchain and of the source. */
  compiler: string;
  source: string;
  src: string;
  /** The files that patches changed, and whether the source had such a file before. */
  touched: string[];
  existed(path: string): boolean;
}

/**
 * Names the compiler when a kernel that is older than it fails in a file that no patch can have broken. The host is
 * then at fault, unless the source is one that the user may have edited. Any other error is returned as it is.
 */
export function blameNewerCompiler(error: unknown, { compiler, source, src, touched, existed }: FailedBuild): unknown {
  if (!(error instanceof CodeError)) return error;
  const [, version, patchlevel] =
    /^VERSION = (\d+)\nPATCHLEVEL = (\d+)/m.exec(readIfThere(join(src, 'Makefile')) ?? '') ?? [];
  const first = firstLinuxAfter.find(({ gcc }) => gcc <= (gccMajor(compiler) ?? 0));
  const isOlder = first && (Number(version) - first.version || Number(patchlevel) - first.patchlevel) < 0;
  // The host's tools are compiled in their own folders, so their errors give only the end of a path.
  const file = /^(?:\.\.?\/)*([^\s:]+):\d+:\d+: error: /m.exec(error.message)?.[1];
  if (!isOlder || !file) return error;
  if (touched.some((path) => `/${path}`.endsWith(`/${file}`) || (path.endsWith('.h') && existed(path)))) return error;

  const advice = 'pass an older one, such as --toolchain container:gcc, or take a newer kernel';
  const cause = `${compiler} is newer than Linux ${version}.${patchlevel}`;
  if (/^(debian:\d|v\d+\.\d)/.test(source))
    return new EnvironmentError(
      `the compiler cannot build this kernel: ${cause}; ${advice}\n${error.message.replace(/^.*\n/, '')}`,
    );
  return new CodeError(`${error.message}\n${cause}; if you did not cause this error, ${advice}`);
}
