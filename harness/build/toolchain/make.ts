import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { CodeError, EnvironmentError, hostFaultIn } from '../../base/errors.js';
import { shellJoin } from '../../base/shell-line.js';
import type { Lock } from '../../host/lock.js';
import { readIfThere } from '../../host/whole-file.js';
import type { BuildContext } from '../context.js';
import { invalidateUnfinished } from '../kernel/stale-objects.js';
import { sandboxHint, startTool } from './tool-runner.js';
import { kbuildVariables, type Toolchain } from './toolchain.js';

interface MakeJob {
  /** For messages: "the kernel", "the module ./tally". */
  what: string;
  toolchain: Toolchain;
  args: string[];
  /** The paths that make reads besides `output`. */
  reads: string[];
  /** The folder that make writes to, and the lock on it. */
  output: string;
  lock: Lock;
  /** A subfolder of `output` whose symlinks may lead into `reads`. */
  mirror?: string;
  /** Turns paths of the copy into the user's own. */
  rename?: (text: string) => string;
  onCompile?: () => void;
  /** Receives each line of stderr, after `rename`. */
  onStderr?: (line: string) => void;
}

const errorLine =
  /\berror\b[: ]|\bError:|ERROR:|undefined reference|multiple definition|\*\*\* |syntax error|not found$/;
const missingTool =
  /: (?:command )?not found$|(?:gelf|libelf|openssl\/\w+|zlib)\.h'?:? (?:No such file|file not found)/m;

const place = /^[^\n:]+:\d+:\d+:/;

/** The source lines that a compiler prints under a message. */
function shownUnder(lines: string[], index: number): string[] {
  const after = lines.slice(index + 1, index + 6);
  const end = after.findIndex((line) => !/^\s*\d* \||^ERROR:/.test(line));
  return end < 0 ? after : after.slice(0, end);
}

/** Extracts the first error and its source lines. An error in a header's macro is reported at the macro's use. */
export function firstError(lines: string[]): string {
  const start = lines.findIndex((line) => errorLine.test(line));
  if (start < 0) return lines.slice(-5).join('\n');
  let at = start;
  while (lines[at]?.startsWith('/')) {
    const next = at + 1 + shownUnder(lines, at).length;
    if (!lines[next]?.includes(': note: in expansion of macro ')) break;
    at = next;
  }
  const heading = lines[start]?.replace(place, (own) => place.exec(lines[at] ?? '')?.[0] ?? own);
  return [heading, ...shownUnder(lines, at)].join('\n');
}

/** Extracts the warnings, but not Kbuild's "compiler differs" when only the name differs, as in gcc and gcc-12. */
export function warningsIn(lines: string[]): string[] {
  return lines.flatMap((line, at) => {
    // Modules are built without BTF, and so without pahole.
    if (line.startsWith('warning: pahole version differs')) return [];
    if (!line.startsWith('warning: the compiler differs')) return /\bwarning:/i.test(line) ? line : [];
    const [theirs, ours] = lines.slice(at + 1, at + 3).map((text) => text.replace(/^[^:]*: +/, ''));
    const unnamed = (banner = ''): string => banner.replace(/^\S+ (?=\()/, '');
    return ours && unnamed(theirs) === unnamed(ours) ? [] : `${line}: ${ours}, and not ${theirs}`;
  });
}

/** The `-I` flags of a module's own Makefile. A compiler that misses a header does not say where it looked. */
function searchedFolders(output: string): string[] {
  const text = ['Kbuild', 'Makefile'].map((name) => readIfThere(join(output, name))).join('\n');
  return text.replace(/\$[({]HOME[)}]/g, () => homedir()).match(/-I\s*\/\S+/g) ?? [];
}

/** Runs make and returns the compiler's warnings. A failure names the first error and the whole log. */
export async function make(job: MakeJob, { jobs, signal }: BuildContext): Promise<string[]> {
  const marker = join(job.output, '.kernrig-making');
  if (existsSync(marker)) invalidateUnfinished(job.output);
  writeFileSync(marker, '');

  const { toolchain, output, reads, mirror, lock } = job;
  const args = [`-j${jobs}`, ...kbuildVariables(toolchain), ...job.args];
  const paths = { cwd: output, reads, writes: [output], mirror };
  const group = await startTool(toolchain, 'make', args, { ...paths, signal, lock });
  const log = [shellJoin(['make', ...args])];
  const stderr: string[] = [];
  createInterface(group.stdout).on('line', (line) => {
    log.push(line);
    if (/^ {2}(CC|AS) /.test(line)) job.onCompile?.();
  });
  createInterface(group.stderr).on('line', (line) => {
    log.push(line);
    const renamed = job.rename?.(line) ?? line;
    stderr.push(renamed);
    job.onStderr?.(renamed);
  });
  const exit = await group.exited;
  signal.throwIfAborted();

  const text = stderr.join('\n');
  const fault = exit.signal ? `make was ended by ${exit.signal}` : exit.exitCode !== 0 && hostFaultIn(text);
  if (fault) throw new EnvironmentError(`cannot build ${job.what}: ${fault}`);
  rmSync(marker, { force: true });
  const logFile = join(job.output, '.kernrig-make.log');
  writeFileSync(logFile, `${log.join('\n')}\n`);
  if (exit.exitCode === 0) return warningsIn(stderr);
  const first = firstError(stderr);
  const hint = await sandboxHint(toolchain, [...log, ...searchedFolders(output)], paths);
  const detail = [first, `the whole log: ${logFile}`, ...hint].join('\n');
  if (missingTool.test(first)) throw new EnvironmentError(`cannot build ${job.what}; run "kernrig doctor":\n${detail}`);
  throw new CodeError(`${job.what} does not build:\n${detail}`);
}
