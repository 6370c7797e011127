import { type Command, InvalidArgumentError, Option } from 'commander';
import { type Clock, clocks } from '../spec/clock.js';

/** The options of every command that needs a kernel. */
export interface KernelOptions {
  config?: string;
  kernel?: string;
  profile?: string;
  patch?: string[];
  toolchain?: string;
  jobs?: number;
}

export interface RunOptions extends KernelOptions {
  cmdline?: string;
  target?: string;
  accel?: 'auto' | 'kvm' | 'tcg';
  clock?: Clock;
  cold?: boolean;
  leaks?: 'auto' | 'kmemleak' | 'off';
  grep?: string;
  shard?: { index: number; count: number };
  seed?: number;
  order?: string;
  failOn?: string[];
  reporter: 'pretty' | 'tap' | 'github';
  out?: string;
}

function wholeNumber(min: number, max: number): (text: string) => number {
  return (text) => {
    if (!/^\d+$/.test(text) || Number(text) < min || Number(text) > max)
      throw new InvalidArgumentError(`Give a whole number from ${min} to ${max}.`);
    return Number(text);
  };
}

function shard(text: string): RunOptions['shard'] {
  const [index = 0, count = 0] = /^(\d+)\/(\d+)$/.exec(text)?.slice(1).map(Number) ?? [];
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
function once(text: string, earlier: string | undefined): string {
  if (earlier !== undefined) throw new InvalidArgumentError('It may be given only once.');
  return text;
}

export function addConfigOption(command: Command): Command {
  return command.option('--config <file>', 'the project file (default: the nearest kernrig.yaml)', once);
}

export function addKernelOptions(command: Command): Command {
  return addConfigOption(command)
    .option(
      '--kernel <source>',
      'next, next-YYYYMMDD, mainline, vX.Y.Z, git+URL#REF, debian, debian:X.Y, or a path',
      once,
    )
    .option('--profile <name>', "preempt, debug, kcsan or one of the project's; overrides the suite's", once)
    .option(
      '--patch <file>',
      "a patch to apply after the project's own; may be repeated",
      (file: string, files: string[] = []) => [...files, file],
    )
    .option('--toolchain <name>', 'an installed compiler (default: gcc)', once)
    .option('-j, --jobs <n>', 'compilers or machines at a time (default: one for each CPU)', wholeNumber(1, 4096));
}

export function addRunOptions(command: Command): Command {
  return addKernelOptions(command)
    .option('--cmdline <text>', "add to the kernel's command line", once)
    .addOption(new Option('--target <name>', 'where the tests run, timing suites too').choices(['qemu']))
    .addOption(
      new Option('--accel <name>', "QEMU's accelerator (default: KVM where a trial boot works)").choices([
        'auto',
        'kvm',
        'tcg',
      ]),
    )
    .addOption(new Option('--clock <name>', 'what timed tests measure by (default: wall)').choices(clocks))
    .option('--cold', 'boot for each test, rather than restore a snapshot')
    .addOption(
      new Option('--leaks <check>', "how to look for leaks; overrides the suite's").choices([
        'auto',
        'kmemleak',
        'off',
      ]),
    )
    .option('--grep <text>', 'run only the tests whose "SUITE › NAME" contains this', once)
    .option('--shard <i/n>', 'run the I-th of N parts of the tests', shard)
    .option('--seed <n>', 'for the sample of a large interleave (default: a new one)', wholeNumber(0, 2 ** 32 - 1))
    .option('--order <threads>', 'run only this order of an interleave, such as a,b,a,b', once)
    .option('--fail-on <what>', 'also fail on some of skip, slower and flaky', failOn)
    .addOption(
      new Option('--reporter <name>', 'the format of stdout').choices(['pretty', 'tap', 'github']).default('pretty'),
    )
    .option('--out <dir>', 'where the results go (default: a new folder under .kernrig/results)', once);
}
