import { type Command, InvalidArgumentError, Option } from 'commander';
import type { Reporter, ReporterOptions } from '../results/reporter.js';
import type { ResultsFolder } from '../results/store/results-folder.js';
import { axes } from '../spec/project/cell.js';
import { type Clock, clocks } from '../spec/suite/clock.js';
import { type LeakCheck, leakChecks } from '../spec/suite/leak-check.js';

/** The options of every command that needs a kernel. */
export interface KernelOptions {
  config?: string;
  kernel?: string;
  profile?: string;
  patch?: string[];
  arch?: string;
  toolchain?: string;
  jobs?: number;
}

/** The options of every command that starts machines. */
export interface MachineOptions extends KernelOptions {
  cmdline?: string;
  target?: string;
  accel?: 'auto' | 'kvm' | 'tcg';
  clock?: Clock;
  cold?: boolean;
  leaks?: LeakCheck;
}

/** The options that say which tests run. */
export interface SelectionOptions {
  grep?: string;
  shard?: { index: number; count: number };
  seed?: number;
  order?: string;
}

/** The options of every command that writes results. */
export interface ResultOptions {
  failOn?: string[];
  reporter: 'pretty' | 'tap' | 'github';
  /** The library's, in place of `reporter`. */
  listener?: (options: ReporterOptions) => Reporter;
  out?: string;
  /** `out`, once it has been opened. */
  folder?: ResultsFolder;
}

export type RunOptions = MachineOptions & SelectionOptions & ResultOptions;

/** Reads an option's value. */
export function wholeNumber(min: number, max: number): (text: string) => number {
  return (text) => {
    if (!/^\d+$/.test(text) || Number(text) < min || Number(text) > max)
      throw new InvalidArgumentError(`Give a whole number from ${min} to ${max}.`);
    return Number(text);
  };
}

function shard(text: string, earlier: unknown): SelectionOptions['shard'] {
  const [index = 0, count = 0] = /^(\d+)\/(\d+)$/.exec(once(text, earlier))?.slice(1).map(Number) ?? [];
  if (index < 1 || index > count) throw new InvalidArgumentError('Give I/N, with I from 1 to N.');
  return { index, count };
}

function failOn(text: string, earlier: string[] = []): string[] {
  const words = text.split(',').map((word) => word.trim());
  if (!words.every((word) => ['skip', 'slower', 'flaky'].includes(word)))
    throw new InvalidArgumentError('Give some of skip, slower and flaky.');
  return [...earlier, ...words];
}

/** Commander would keep the last value and drop the others in silence. */
export function once(text: string, earlier: unknown): string {
  if (earlier !== undefined) throw new InvalidArgumentError('It may be given only once.');
  return text;
}

/** For an option that may be repeated. */
export function collect(text: string, earlier: string[] = []): string[] {
  return [...earlier, text];
}

/** Whether a command runs on every combination of several kernels, toolchains, profiles and command lines. */
export interface Breadth {
  cells?: boolean;
}

function axis(flags: string, description: string, { cells }: Breadth): Option {
  return cells
    ? new Option(flags, `${description}; may be repeated`).argParser(collect)
    : new Option(flags, description).argParser(once);
}

function choice(flags: string, description: string, choices: readonly string[]): Option {
  const option = new Option(flags, description).choices(choices);
  const { parseArg } = option;
  return option.argParser((text, earlier: string | undefined) => parseArg?.(once(text, earlier), earlier));
}

export function addConfigOption(command: Command): Command {
  return command.option('--config <file>', 'the project file (default: the nearest kernrig.yaml)', once);
}

export function addKernelOptions(command: Command, breadth: Breadth = {}): Command {
  const sources =
    'next, next-YYYYMMDD, mainline, vX.Y.Z, git+URL#REF, debian, debian:X.Y, prebuilt:PACKAGE, host, or a path';
  return addConfigOption(command)
    .addOption(axis('--kernel <source>', sources, breadth))
    .addOption(
      axis(
        '--profile <name>',
        "debug, preempt, kcsan, defconfig, timing or the project's; overrides the suite's",
        breadth,
      ),
    )
    .option('--patch <file>', "a patch to apply after the project's own; may be repeated", collect)
    .addOption(axis('--arch <name>', 'x86_64 (default) or arm64', breadth))
    .addOption(axis('--toolchain <name>', 'an installed compiler (default: gcc), or a container', breadth))
    .option(
      '-j, --jobs <n>',
      'compilers or machines at a time (default: one for each CPU and GiB)',
      wholeNumber(1, 4096),
    );
}

export function addMachineOptions(command: Command, breadth: Breadth = {}): Command {
  return addKernelOptions(command, breadth)
    .addOption(axis('--cmdline <text>', "add to the kernel's command line", breadth))
    .option('--target <name>', 'where the tests run, timing suites too: qemu, or a runner of kernrig.yaml', once)
    .addOption(
      choice('--accel <name>', "QEMU's accelerator (default: KVM where a trial boot works)", ['auto', 'kvm', 'tcg']),
    )
    .addOption(choice('--clock <name>', 'what timed tests measure by (default: wall)', clocks))
    .option('--cold', 'boot for each test, rather than restore a snapshot')
    .addOption(choice('--leaks <check>', "how to look for leaks; overrides the suite's", leakChecks));
}

/** The options that replace axes of the project's matrix. */
export function addMatrixOptions(command: Command): Command {
  for (const name of axes) command.option(`--${name} <value>`, "replaces the matrix's; may be repeated", collect);
  return addConfigOption(command);
}

export function addSelectionOptions(command: Command): Command {
  return command
    .option('--grep <text>', 'run only the tests whose "SUITE › NAME" contains this', once)
    .option('--shard <i/n>', 'run the I-th of N parts of the tests', shard)
    .option('--seed <n>', 'for the sample of a large interleave (default: a new one)', wholeNumber(0, 2 ** 32 - 1))
    .option('--order <threads>', 'run only this order of an interleave, such as a,b,a,b', once);
}

export function addResultOptions(command: Command): Command {
  return command
    .option('--fail-on <what>', 'also fail on some of skip, slower and flaky', failOn)
    .addOption(
      new Option('--reporter <name>', 'the format of stdout').choices(['pretty', 'tap', 'github']).default('pretty'),
    )
    .option('--out <dir>', 'where the results go (default: a new folder under .kernrig/results)', once);
}

export function addRunOptions(command: Command, breadth: Breadth = {}): Command {
  return addResultOptions(addSelectionOptions(addMachineOptions(command, breadth)));
}

export function addCheckOptions(command: Command): Command {
  return addResultOptions(addMachineOptions(command))
    .option('--param <name=value>', 'for each module that has this parameter; may be repeated', collect)
    .option('--grep <text>', 'after the load, run only the probes whose "MODULE › NAME" contains this', once)
    .option('--shard <i/n>', 'check the I-th of N parts of the modules', shard)
    .option('--baseline <file>', 'known findings, which do not fail the run', once)
    .option('--save-baseline <file>', 'write all findings as a baseline', once)
    .option('--save-suite <file>', 'write a suite with a test for each defect', once);
}
