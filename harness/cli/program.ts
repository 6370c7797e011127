import { readFileSync } from 'node:fs';
import { Command, Option } from 'commander';
import { packageFile } from '../base/package-files.js';
import { addBisectOptions } from './bisect-options.js';
import {
  addCheckOptions,
  addConfigOption,
  addKernelOptions,
  addMachineOptions,
  addMatrixOptions,
  addResultOptions,
  addRunOptions,
  addSelectionOptions,
  collect,
  once,
  wholeNumber,
} from './options.js';

/** The commands. Each is imported only when it is run, so that `--help` and `lint` start quickly. */
export function createProgram(signal: AbortSignal, exitWith: (code: number) => void): Command {
  const { version, description } = JSON.parse(readFileSync(packageFile('package.json'), 'utf8'));
  const program = new Command('kernrig').description(description).version(version).exitOverride();

  /** Runs a command that has `--out`. */
  async function storing<Options extends { out?: string }>(
    options: Options,
    command: (options: Options) => Promise<number>,
    inputs?: string[],
  ): Promise<void> {
    exitWith(await (await import('../workflows/setup/recording.js')).withOut(options, signal, command, inputs));
  }

  addRunOptions(program.command('run').description('run suites, each test on a fresh kernel'), { cells: true })
    .option('--matrix', "run every cell of kernrig.yaml's matrix")
    .option('--coverage', "count the lines of the suites' modules that run; writes coverage.info")
    .option('--watch', 'run again whenever a file that the tests depend on is saved')
    .argument('[path...]', 'suite files or folders (default: suites/)')
    .action(async (paths, options) => {
      if (options.watch) return (await import('./watch.js')).watch(paths, options, signal);
      await storing(options, async (it) => (await import('./run.js')).run(paths, it, signal));
    });

  addMachineOptions(
    program.command('shell').description("open a shell in a guest that has a suite's modules and files"),
  )
    .usage('[options] [suite] [-- command...]')
    .option('--grep <text>', 'first run this test of the suite, up to a step that fails', once)
    .option('--order <threads>', "the order of that test's interleave, such as a,b,a,b", once)
    .option('--gdb', 'debug the kernel and the modules with gdb')
    .option('--out <dir>', 'where the log and collected files go (default: as for run, if there is a reason)', once)
    .argument('[suite...]', "a suite or a module's folder; after --, one command to run in place of the shell")
    .action((words, options) => storing(options, async (it) => (await import('./shell.js')).shell(words, it, signal)));

  addRunOptions(program.command('validate').description('say what patches break, fix, speed up or slow down'), {
    cells: true,
  })
    .option('--suite <path>', 'a suite file or folder; may be repeated (default: suites/)', collect)
    .option('--each', 'also check that the series builds and passes after each of its patches')
    .option('--rounds <n>', 'rounds of each timing comparison (default: 10 on the wall clock)', wholeNumber(5, 1000))
    .argument('[patch...]', 'diffs, mailboxes, folders, A..B or a message id (default: uncommitted changes)')
    .action((patches, options) =>
      storing(options, async (it) => (await import('./validate.js')).validate(patches, it, signal)),
    );

  addBisectOptions(program.command('bisect').description('find the first bad commit of a kernel or a module')).action(
    (options) => storing(options, async (it) => (await import('./bisect.js')).bisect(it, signal)),
  );

  program
    .command('init')
    .description('write a suite, kernrig.yaml and a GitHub workflow for the module in this folder')
    .action(async () => (await import('./init.js')).init(signal));

  addCheckOptions(program.command('check').description('probe modules that have no spec (default profile: debug)'))
    .argument('<dir...>', "the modules' folders")
    .action((paths, options) => storing(options, async (it) => (await import('./check.js')).check(paths, it, signal)));

  addConfigOption(program.command('lint').description('check suites and kernrig.yaml; builds nothing'))
    .argument('[path...]', 'suite files or folders (default: suites/)')
    .action(async (paths, options) => (await import('./lint.js')).lint(paths, options, signal));

  addKernelOptions(program.command('build').description('build a kernel and print the path of its image')).action(
    async (options) => (await import('./build.js')).build(options, signal),
  );

  addMatrixOptions(
    program
      .command('matrix')
      .description("print kernrig.yaml's matrix as a workflow takes it, with its kernels pinned"),
  ).action(async (options) => (await import('./matrix.js')).matrix(options, signal));

  addResultOptions(addMatrixOptions(program.command('report').description('merge, compare or render stored results')))
    .argument('[path...]', 'results.json files, or folders that hold some (default: the latest results)')
    .option('--base <path>', 'earlier results to compare them with; may be repeated', collect)
    .option('--matrix', "every cell of kernrig.yaml's matrix must have results")
    .action((given: string[], options) => {
      const paths = given.length > 0 ? given : ['.kernrig/results/latest'];
      const inputs = [...paths, ...(options.base ?? [])];
      return storing(options, async (it) => (await import('./report.js')).report(paths, it, signal), inputs);
    });

  addConfigOption(program.command('doctor'))
    .description('check the host, and give the fix for each gap')
    .option('--install', 'install what is missing, on a host with apt')
    .option('--arch <name>', 'check what this architecture takes (default: x86_64)', once)
    .option('--target <name>', 'also check this runner of kernrig.yaml', once)
    .action(async (options) => exitWith(await (await import('./doctor.js')).doctor(options, signal)));

  const cache = program.command('cache').description('list, prune or cap the cache');
  cache
    .command('list', { isDefault: true })
    .description('list what the cache holds')
    .action(async () => (await import('./cache.js')).list());
  cache
    .command('prune')
    .description('remove what no run is using and none has used for 30 days')
    .addOption(new Option('--all', 'however lately it was used').conflicts(['olderThan', 'maxSize']))
    .option('--older-than <days>', 'another number of days')
    .option('--max-size <size>', 'instead, the least recently used until the rest fits, such as 10G')
    .action(async (options) => (await import('./cache.js')).prune(options));
  cache
    .command('cap')
    .description('keep the cache under a size from now on')
    .argument('<size>', 'such as 20G, or none')
    .action(async (size) => (await import('./cache.js')).cap(size));
  addSelectionOptions(addMachineOptions(cache.command('key'), { cells: true }))
    .description('print a name for the kernels that a run needs, and then their folders; builds nothing')
    .argument('[path...]', 'suite files or folders (default: suites/)')
    .option('--matrix', "for every cell of kernrig.yaml's matrix")
    .option('--coverage', 'for a run that counts lines')
    .action(async (paths, options) => (await import('./cache-key.js')).cacheKey(paths, options, signal));
  return program;
}
