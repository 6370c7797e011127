import { Argument, type Command, InvalidArgumentError, Option } from 'commander';
import { axes } from '../../spec/project/cell.js';
import { clocks } from '../../spec/suite/clock.js';
import { leakChecks } from '../../spec/suite/leak-check.js';
import { packageName } from '../../spec/suite/userland.js';
import type { SelectionOptions } from './options.js';

// The command line, the library and the action all parse options with these flags, so they reject the same values.

export type Syntax = (Option | Argument)[];

export function declare(command: Command, syntax: Syntax): Command {
  for (const part of syntax) {
    if (part instanceof Option) command.addOption(part);
    else command.addArgument(part);
  }
  return command;
}

/** Rejects a second value. Commander would silently keep only the last one. */
export function once(text: string, earlier: unknown): string {
  if (earlier !== undefined) throw new InvalidArgumentError('It may be given only once.');
  return text;
}

export const single = (flags: string, help: string): Option => new Option(flags, help).argParser(once);

const repeatable = (flags: string, help: string, ending = ''): Option =>
  new Option(flags, `${help}; may be repeated${ending}`).argParser((text, all: string[] = []) => [...all, text]);

export function wholeNumber(flags: string, help: string, min: number, max: number): Option {
  return new Option(flags, help).argParser((text) => {
    if (!/^\d+$/.test(text) || Number(text) < min || Number(text) > max)
      throw new InvalidArgumentError(`Give a whole number from ${min} to ${max}.`);
    return Number(text);
  });
}

function choice(flags: string, help: string, choices: readonly string[]): Option {
  const option = new Option(flags, help).choices(choices);
  const { parseArg } = option;
  return option.argParser((text, earlier: string | undefined) => parseArg?.(once(text, earlier), earlier));
}

function parseShard(text: string, earlier: unknown): SelectionOptions['shard'] {
  const [index = 0, count = 0] = /^(\d+)\/(\d+)$/.exec(once(text, earlier))?.slice(1).map(Number) ?? [];
  if (index < 1 || index > count) throw new InvalidArgumentError('Give I/N, with I from 1 to N.');
  return { index, count };
}

function parseFailOn(text: string, earlier: string[] = []): string[] {
  const words = text.split(',').map((word) => word.trim());
  if (!words.every((word) => ['skip', 'slower', 'flaky'].includes(word)))
    throw new InvalidArgumentError('Give some of skip, slower and flaky.');
  return [...earlier, ...words];
}

export const configFlag = single('--config <file>', 'the project file (default: the nearest kernrig.yaml)');
export const suiteFlag = repeatable('--suite <path>', 'a suite file or folder', ' (default: suites/)');
export const suitePaths = new Argument('[path...]', 'suite files or folders (default: suites/)');
export const outFlag = single('--out <dir>', 'where the results go (default: a new folder under .kernrig/results)');

/** With `cells`, each axis may be repeated, and the command runs every combination. */
export function kernelFlags({ cells = false } = {}): Syntax {
  const axis = cells ? repeatable : single;
  return [
    configFlag,
    axis(
      '--kernel <source>',
      'next, next-YYYYMMDD, mainline, vX.Y.Z, git+URL#REF, debian, debian:X.Y, prebuilt, prebuilt:PACKAGE, host, or a path',
    ),
    axis('--profile <name>', "debug, preempt, kcsan, defconfig, timing or the project's; overrides the suite's"),
    single('--kconfig <file>', 'your own .config, or a fragment to add to the profile'),
    repeatable('--patch <file>', "a patch to apply after the project's own"),
    axis('--arch <name>', 'x86_64 (default) or arm64'),
    axis('--toolchain <name>', 'an installed compiler (default: gcc), or a container'),
    wholeNumber('-j, --jobs <n>', 'compilers or machines at a time (default: one for each CPU and GiB)', 1, 4096),
    new Option('--unconfined', 'build with no sandbox, so that Makefiles have your files and the network'),
  ];
}

export function machineFlags({ cells = false } = {}): Syntax {
  return [
    ...kernelFlags({ cells }),
    (cells ? repeatable : single)('--cmdline <text>', "add to the kernel's command line"),
    single('--target <name>', 'where the tests run, timing suites too: qemu, or a runner of kernrig.yaml'),
    choice('--accel <name>', "QEMU's accelerator (default: KVM where a trial boot works)", ['auto', 'kvm', 'tcg']),
    choice('--clock <name>', 'what timed tests measure by (default: wall)', clocks),
    new Option('--cold', 'boot for each test, rather than restore a snapshot'),
    choice('--leaks <check>', "how to look for leaks; overrides the suite's", leakChecks),
  ];
}

function parsePackages(text: string, earlier: string[] = []): string[] {
  const names = text.split(',').map((name) => name.trim());
  if (!names.every((name) => packageName.test(name)))
    throw new InvalidArgumentError('Give package names, such as bash,python3.');
  return [...earlier, ...names];
}

export const userlandFlags = [
  single('--userland <name>', "the guest's programs: busybox, host or image:NAME; overrides the suite's"),
  new Option('--packages <names>', "a userland of these apt packages, such as bash,python3; overrides the suite's")
    .argParser(parsePackages)
    .conflicts('userland'),
];

export const selectionFlags = [
  single('--grep <text>', 'run only the tests whose "SUITE › NAME" contains this'),
  new Option('--shard <i/n>', 'run the I-th of N parts of the tests').argParser(parseShard),
  wholeNumber('--seed <n>', 'for the sample of a large interleave (default: a new one)', 0, 2 ** 32 - 1),
  single('--order <threads>', 'run only this order of an interleave, such as a,b,a,b'),
];

/** `reporters` is the table of reporters by name. */
export function resultFlags(reporters: object): Syntax {
  return [
    new Option('--fail-on <what>', 'also fail on some of skip, slower and flaky').argParser(parseFailOn),
    new Option('--reporter <name>', 'the format of stdout').choices(Object.keys(reporters)).default('pretty'),
    outFlag,
  ];
}

/** The whole syntax of the commands that both the command line and the action offer. */
export function sharedCommands(reporters: object) {
  const results = resultFlags(reporters);
  const tests = [...machineFlags({ cells: true }), ...userlandFlags, ...selectionFlags, ...results];
  const matrix = [...axes.map((axis) => repeatable(`--${axis} <value>`, "replaces the matrix's")), configFlag];
  return {
    run: [
      ...tests,
      new Option('--matrix', "run every cell of kernrig.yaml's matrix"),
      new Option('--coverage', "count the lines of the suites' modules that run; writes coverage.info"),
      new Option('--watch', 'run again whenever a file that the tests depend on is saved'),
      suitePaths,
    ],
    check: [
      ...machineFlags(),
      ...results,
      repeatable('--param <name=value>', 'for each module that has this parameter'),
      single('--grep <text>', 'after the load, run only the probes whose "MODULE › NAME" contains this'),
      new Option('--shard <i/n>', 'check the I-th of N parts of the modules').argParser(parseShard),
      new Option('--effort <level>', 'how far to search (default: normal)').choices(['quick', 'normal', 'deep']),
      wholeNumber(
        '--seed <n>',
        'search from nothing with this seed, and not from the programs of the last check',
        0,
        2 ** 32 - 1,
      ),
      single('--baseline <file>', 'known findings, which do not fail the run'),
      single('--save-baseline <file>', 'write all findings as a baseline'),
      single('--save-suite <file>', 'write a suite with a test for each defect'),
      new Argument('<dir...>', "the modules' folders"),
    ],
    validate: [
      ...tests,
      suiteFlag,
      new Option('--each', 'also check that the series builds and passes after each of its patches'),
      wholeNumber('--rounds <n>', 'rounds of each timing comparison (default: 10 on the wall clock)', 5, 1000),
      new Argument('[patch...]', 'diffs, mailboxes, folders, A..B or a message id (default: uncommitted changes)'),
    ],
    matrix,
    report: [
      ...matrix,
      ...results,
      repeatable('--base <path>', 'earlier results to compare them with'),
      new Option('--matrix', "every cell of kernrig.yaml's matrix must have results"),
      new Argument('[path...]', 'results.json files, or folders that hold some (default: the latest results)'),
    ],
  } satisfies Record<string, Syntax>;
}
