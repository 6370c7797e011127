import { closeSync, openSync, readSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { displayPath } from '../../base/display-path.js';
import { EnvironmentError, UsageError } from '../../base/errors.js';
import { attempt } from '../../host/subprocess.js';
import { findProgram, requireProgram } from '../../host/tools.js';
import type { ToolSpec } from '../../spec/suite/guest-extras.js';
import type { GuestFile } from './job.js';

function isElf(file: string): boolean {
  const [fd, head] = [openSync(file, 'r'), Buffer.alloc(4)];
  try {
    readSync(fd, head);
  } finally {
    closeSync(fd);
  }
  return head.toString('latin1') === '\x7fELF';
}

/** The loader and the libraries of a program. A static program has none. */
async function librariesOf(program: string, signal: AbortSignal): Promise<GuestFile[]> {
  const { stdout } = await attempt('ldd', [program], { signal });
  const missing = /^\s*(\S+) => not found/m.exec(stdout)?.[1];
  if (missing) throw new EnvironmentError(`${displayPath(program)} needs ${missing}, which this host lacks`);
  const listed = [...stdout.matchAll(/^\s*(?:(\S+) => )?(\/.*) \(0x[0-9a-f]+\)$/gm)].map(([, name, source = '']) => ({
    name: name ?? source,
    source,
  }));
  // The guest has no ld.so.cache, but a loader always looks where its own C library is.
  const folder = dirname(listed.find(({ name }) => /^libc\.so/.test(name))?.source ?? '/lib/libc.so');
  return listed.map(({ name, source }) => ({
    path: name.startsWith('/') ? name : join(folder, basename(name)),
    source,
    mode: 0o755,
  }));
}

/** The files that programs of the host need to run in the guest. `taken` lists the guest's own commands. */
export async function toolFiles(
  { file, tools = [] }: { file: string; tools?: ToolSpec[] },
  taken: string[],
  signal: AbortSignal,
): Promise<GuestFile[]> {
  const refuse = (why: string): UsageError => new UsageError(`${displayPath(file)}: ${why}`);
  const files = new Map<string, GuestFile>();
  for (const { name, path } of tools) {
    if (taken.includes(name))
      throw refuse(`the guest has its own ${name}; write the tool as { name: host-${name}, path: ... }`);
    // Programs such as mkfs are not on the PATH of most users.
    const inSbin = (): string | undefined => findProgram(`/usr/sbin/${path}`) ?? findProgram(`/sbin/${path}`);
    const source = path.startsWith('/') ? path : (findProgram(path) ?? inSbin() ?? requireProgram(path));
    if (!isElf(source))
      throw refuse(
        `${displayPath(source)} is not a compiled program; name the one that it starts, or put it under "files"`,
      );
    for (const it of [
      { path: `/usr/local/bin/${name}`, source, mode: 0o755 },
      ...(await librariesOf(source, signal)),
    ]) {
      const rival = files.get(it.path)?.source ?? it.source;
      if (rival !== it.source)
        throw refuse(`its tools need both ${rival} and ${it.source}, and the guest can have one`);
      files.set(it.path, it);
    }
  }
  return [...files.values()];
}
