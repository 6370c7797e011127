import { chmodSync, existsSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join, normalize } from 'node:path';
import { CodeError } from '../../base/errors.js';
import type { Lock } from '../../host/lock.js';
import { readIfThere } from '../../host/whole-file.js';
import type { BuildContext } from '../context.js';
import { headerFolders } from '../kernel/kernel-headers.js';
import { make } from '../toolchain/make.js';
import { sandboxHint } from '../toolchain/tool-runner.js';
import { attemptTool, kbuildVariables, type Toolchain } from '../toolchain/toolchain.js';
import type { BuildPlaces } from './dkms.js';
import type { FolderContent } from './folder-content.js';

// The steps that a module needs before Kbuild. All of them run in the copy of its folder.

/** The copy of a folder, and the kernel to build it for. */
export interface ModuleBuild extends BuildPlaces {
  /** For messages: "the module in ./tally". */
  what: string;
  toolchain: Toolchain;
  lock: Lock;
  /** Turns paths of the copy into the user's own. */
  rename(line: string): string;
}

/** The usual names under which a Makefile looks for its kernel. Left unset, they would lead to the host's kernel. */
export function kernelVariables({ headers, release }: BuildPlaces): string[] {
  return [
    ...['KDIR', 'KSRC', 'KERNELDIR', 'KERNEL_DIR', 'KERNEL_SRC'].map((name) => `${name}=${headers}`),
    ...['KVER', 'KVERSION'].map((name) => `${name}=${release}`),
  ];
}

/** Runs the `PRE_BUILD` line of dkms.conf, whose first word is a script of the folder. */
export async function runPreBuild(line: string, build: ModuleBuild, { signal }: BuildContext): Promise<void> {
  const { copy, headers, release, toolchain, lock } = build;
  const script = normalize(line.replace(/\s[\s\S]*/, ''));
  const isOwn = !/^(\/|\.\.\/)/.test(script) && existsSync(join(copy, script));
  if (isOwn) chmodSync(join(copy, script), 0o755);
  const ofDkms = [
    `kernelver=${release}`,
    `kernel_source_dir=${headers}`,
    `arch=${toolchain.arch.triplet.split('-')[0]}`,
  ];
  const environment = [...ofDkms, ...kernelVariables(build), ...kbuildVariables(toolchain)];
  const args = [...environment, 'sh', '-c', `${isOwn ? './' : ''}${line}`];
  const options = { cwd: copy, reads: headerFolders(headers), writes: [copy], signal, lock };
  const { exitCode, stdout, stderr } = await attemptTool(toolchain, 'env', args, options);
  const output = `${stdout}\n${stderr}`.split('\n').filter(Boolean);
  const log = join(copy, '.kernrig-pre-build.log');
  writeFileSync(log, [line, ...output, ''].join('\n'));
  if (exitCode === 0) return;
  const lines = [
    `${build.what} does not build:`,
    `the PRE_BUILD of its dkms.conf, ${script}, ended with status ${exitCode}`,
    ...output.slice(-5).map(build.rename),
    `the whole log: ${log}`,
    ...(await sandboxHint(toolchain, output, options)),
  ];
  throw new CodeError(lines.join('\n'));
}

/** The headers that a folder's code includes and lacks, and for which the Makefile in `home` has a rule. */
export function headersToMake(folder: string, content: FolderContent, home: string): string[] {
  const read = (path: string): string => readIfThere(join(folder, path)) ?? '';
  const rules = read(join(home, 'Makefile')).match(/^[\w./][^:=#\n]*(?=:(?!:?=))/gm) ?? [];
  const lacking = rules
    .flatMap((targets) => targets.split(/\s+/))
    .filter((target) => /^\w[\w./-]*\.h$/.test(target) && !target.includes('..') && !(join(home, target) in content));
  if (lacking.length === 0) return [];
  const included = Object.keys(content)
    .filter((path) => /\.[chS]$/.test(path))
    .flatMap((path) => read(path).match(/(?<=^[ \t]*#[ \t]*include[ \t]*["<])[^">\n]+/gm) ?? [])
    .map((path) => basename(path));
  return [...new Set(lacking)].filter((target) => included.includes(basename(target)));
}

/** Makes some headers with the rules of the Makefile in `home`. No other target of that Makefile is asked for. */
export async function makeHeaders(
  targets: string[],
  home: string,
  variables: string[],
  build: ModuleBuild,
  context: BuildContext,
): Promise<void> {
  const folder = join(build.copy, home);
  // Such a rule seldom lists all that its header depends on.
  for (const target of targets) rmSync(join(folder, target), { force: true });
  const args = ['-C', folder, `PWD=${folder}`, ...variables, ...targets];
  await make({ ...build, args, reads: headerFolders(build.headers), output: build.copy }, context);
}
