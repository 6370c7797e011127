import { closeSync, openSync, readSync, realpathSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { displayPath } from '../../base/display-path.js';
import { EnvironmentError, UsageError } from '../../base/errors.js';
import { withoutApplets } from '../../build/guest/busybox.js';
import type { Initramfs } from '../../build/guest/initramfs.js';
import { attempt } from '../../host/subprocess.js';
import { findProgram, requireProgram } from '../../host/tools.js';
import type { ToolSpec } from '../../spec/suite/guest-extras.js';
import type { Suite } from '../../spec/suite/suite.js';
import { type GuestFile, guestLink } from './guest-files.js';

function headOf(file: string): string {
  const [fd, head] = [openSync(file, 'r'), Buffer.alloc(256)];
  try {
    return head.toString('latin1', 0, readSync(fd, head));
  } finally {
    closeSync(fd);
  }
}

/** Programs such as mkfs are not on the PATH of most users. */
const findTool = (path: string): string | undefined =>
  path.startsWith('/') ? path : (findProgram(path) ?? findProgram(`/usr/sbin/${path}`) ?? findProgram(`/sbin/${path}`));

/** Whether a tool is a script, which a guest of any architecture can run. */
export function isScript({ path }: ToolSpec): boolean {
  const file = findTool(path);
  return file !== undefined && headOf(file).startsWith('#!');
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

/** The shell never looks for these on PATH. */
const shellsOwn =
  `sh . : [ [[ alias bg break cd chdir command continue echo eval exec exit export false fg getopts hash help
  history jobs kill let local printf pwd read readonly return set shift source test times trap true type ulimit umask
  unalias unset wait`.split(/\s+/);

export const onPath = (name: string): string => `/usr/local/bin/${name}`;

/** The names of the commands that a suite adds to its guest. */
export const commandsOf = ({ programs, tools = [] }: Suite<unknown>): string[] =>
  [...programs, ...tools].map(({ name }) => name);

/** Makes sure that a script's interpreter is where its first line says. `applets` are those of the guest's busybox. */
function interpreterFiles(script: string, suite: Suite<unknown>, applets: string[]): GuestFile[] {
  const [first = '', ...rest] = (/^#!(.*)/.exec(headOf(script))?.[1] ?? '').trim().split(/\s+/);
  const searches = basename(first) === 'env';
  const name = searches ? (rest.find((word) => !/^-|=/.test(word)) ?? 'env') : basename(first);
  if (commandsOf(suite).includes(name))
    return searches || first === onPath(name) ? [] : [guestLink(first, onPath(name))];
  if (applets.includes(name) || Object.keys(suite.files).some((path) => basename(path) === name)) return [];
  throw new UsageError(
    `${displayPath(suite.file)}: ${displayPath(script)} needs ${name}, which busybox lacks; add it to "tools", or choose a "userland"`,
  );
}

/** What a guest has of its own: busybox's applets, or a userland in which `shows` tells which host paths exist. */
export type GuestCommands = { applets: string[] } | { shows(path: string): boolean };

/** The files that a suite's tools need to run in the guest. Refuses a tool or a program whose name cannot work. */
export async function toolFiles(
  suite: Suite<unknown>,
  guest: GuestCommands,
  signal: AbortSignal,
): Promise<GuestFile[]> {
  const refuse = (why: string): UsageError => new UsageError(`${displayPath(suite.file)}: ${why}`);
  const names = commandsOf(suite);
  const builtIn = names.find((name) => shellsOwn.includes(name));
  if (builtIn) throw refuse(`the shell would run its own ${builtIn}; give the program or tool another "name"`);
  const twin = names.find((name, index) => names.indexOf(name) !== index);
  if (twin) throw refuse(`a program and a tool are both called ${twin}; give one another "name"`);

  async function filesOf({ name, path }: ToolSpec): Promise<GuestFile[]> {
    const source = findTool(path) ?? requireProgram(path);
    const [head, copy] = [headOf(source), { path: onPath(name), source, mode: 0o755 }];
    if (!head.startsWith('#!') && !head.startsWith('\x7fELF'))
      throw refuse(
        `${displayPath(source)} is not a compiled program, nor a script that starts with "#!"; put it under "files"`,
      );
    if (/^#!.*\r\n/.test(head)) throw refuse(`${displayPath(source)} has Windows line endings, so Linux cannot run it`);
    if ('shows' in guest && guest.shows(realpathSync(source)))
      return source === copy.path ? [] : [guestLink(copy.path, realpathSync(source))];
    if (head.startsWith('#!'))
      return [copy, ...('applets' in guest ? interpreterFiles(source, suite, guest.applets) : [])];
    // A userland's other programs need its own libraries.
    return [copy, ...(await librariesOf(source, signal)).map((it) => ({ ...it, ifMissing: 'shows' in guest }))];
  }

  const files = new Map<string, GuestFile>();
  for (const tool of suite.tools ?? []) {
    for (const it of await filesOf(tool)) {
      const rival = files.get(it.path)?.source ?? it.source;
      if (`${rival}` !== `${it.source}`)
        throw refuse(`its tools need both ${rival} and ${it.source}, and the guest can have one`);
      files.set(it.path, it);
    }
  }
  return [...files.values()];
}

/** Gives the guest a shell that finds the suite's commands rather than the applets of the same names. */
export function shellWithoutApplets(suite: Suite<unknown>, { busybox, applets }: Initramfs): GuestFile[] {
  const shadowed = commandsOf(suite).filter((name) => applets.includes(name));
  if (shadowed.length === 0) return [];
  // The original stays, for "busybox NAME" and for kernrig's own commands.
  const path = '/usr/local/libexec/busybox';
  const starters = ['sh', 'ash', 'env'].filter((name) => applets.includes(name) && !shadowed.includes(name));
  return [
    { path, source: withoutApplets(busybox, [...commandsOf(suite), 'busybox']), mode: 0o755 },
    ...starters.map((name) => guestLink(`/bin/${name}`, path)),
  ];
}
