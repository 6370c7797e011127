import { readFileSync } from 'node:fs';
import { Argument, Command, InvalidArgumentError, Option } from 'commander';
import { packageFile } from '../base/package-files.js';
import { printableInCi } from '../base/printable.js';
import { reporters } from '../report/reporters.js';
import {
  configFlag,
  declare,
  kernelFlags,
  machineFlags,
  once,
  resultFlags,
  type Syntax,
  selectionFlags,
  sharedCommands,
  single,
  suiteFlag,
  suitePaths,
  userlandFlags,
  wholeNumber,
} from '../workflows/setup/flags.js';
import type { Caller } from '../workflows/setup/recording.js';
import type { OutputOptions } from './output.js';
import { print, printData } from './print.js';

function nonEmpty(flags: string, help: string): Option {
  return new Option(flags, help).argParser((text, earlier) => {
    if (text.trim() === '') throw new InvalidArgumentError('It is empty.');
    return once(text, earlier);
  });
}

/** Builds the table of commands. Each is imported only when it runs, so that `--help` and `lint` start quickly. */
export function createProgram(signal: AbortSignal, exitWith: (code: number) => void): Command {
  const { version, description } = JSON.parse(readFileSync(packageFile('package.json'), 'utf8'));
  const program = new Command('kernrig').description(description).version(version).exitOverride();
  const shared = sharedCommands(reporters);
  const add = (name: string, help: string, syntax: Syntax = []): Command =>
    declare(program.command(name).description(help), syntax);
  const recorded = async (options: OutputOptions, command: (caller: Caller) => Promise<number>): Promise<void> =>
    exitWith(await (await import('./output.js')).withOutput(options, signal, command));

  const standby = new Option('--standby').hideHelp();
  add('run', 'run suites, each test on a fresh kernel', [...shared.run, standby]).action(async (paths, options) => {
    if (options.watch) {
      const args = process.argv.slice(2).filter((word) => word !== '--watch');
      return (await import('../workflows/watch/command.js')).watchCommand(paths, options, args, signal);
    }
    const { runCommand } = await import('../workflows/run/command.js');
    await Promise.all([import('./output.js'), import('../report/result-files.js')]);
    if (options.standby && !(await (await import('../workflows/watch/standby.js')).awaitStart(signal))) return;
    await recorded(options, (caller) => runCommand(paths, options, caller));
  });

  add('shell', "open a shell in a guest that has a suite's modules and files", [
    ...machineFlags(),
    ...userlandFlags,
    single('--grep <text>', 'first run this test of the suite, up to a step that fails'),
    single('--order <threads>', "the order of that test's interleave, such as a,b,a,b"),
    new Option('--gdb', 'debug the kernel and the modules with gdb'),
    single('--out <dir>', 'where the log and collected files go (default: as for run, if there is a reason)'),
    new Argument('[suite...]', "a suite or a module's folder; after --, one command to run in place of the shell"),
  ])
    .usage('[options] [suite] [-- command...]')
    .action((words: string[], options) => {
      // Commander drops the "--" from the words.
      const command = process.argv.includes('--') ? process.argv.slice(process.argv.indexOf('--') + 1) : [];
      const paths = words.slice(0, words.length - command.length);
      return recorded(options, async (caller) =>
        (await import('../workflows/shell/command.js')).shellCommand(paths, { ...options, command }, caller),
      );
    });

  add('validate', 'say what patches break, fix, speed up or slow down', shared.validate).action((patches, options) =>
    recorded(options, async (caller) =>
      (await import('../workflows/validate/command.js')).validateCommand(patches, options, caller),
    ),
  );

  add('bisect', 'find the first bad commit of a kernel or a module', [
    nonEmpty('--good <commit>', 'a commit that does not have the fault').makeOptionMandatory(),
    nonEmpty('--bad <commit>', 'a later one that does').makeOptionMandatory(),
    suiteFlag,
    nonEmpty('--module <dir>', "search this module's history, rather than the kernel's"),
    nonEmpty('--finding <text>', 'look only for findings whose title contains this'),
    nonEmpty('--metric <name>', 'look for the change of a metric, such as "switch tasks=2"').conflicts('finding'),
    wholeNumber('--repeat <n>', 'runs at each commit (default: by how often the bad end fails)', 1, 10_000),
    ...machineFlags(),
    ...userlandFlags,
    ...selectionFlags,
    ...resultFlags(reporters),
  ]).action((options) => {
    const printLine = (line: string): void =>
      printData(`${options.reporter === 'tap' ? '# ' : ''}${printableInCi(line).replace(/[\r\n]/g, ' ')}`);
    return recorded(options, async (caller) =>
      (await import('../workflows/bisect/command.js')).bisectCommand(options, printLine, caller),
    );
  });

  add('init', 'write a suite, kernrig.yaml and a GitHub workflow for the module in this folder').action(async () =>
    (await import('../workflows/init/command.js')).initCommand(print, signal),
  );

  add('check', 'probe modules that have no spec (default profile: debug)', shared.check).action((paths, options) =>
    recorded(options, async (caller) =>
      (await import('../workflows/check/command.js')).checkCommand(paths, options, caller),
    ),
  );

  add('lint', 'check suites and kernrig.yaml; builds nothing', [configFlag, suitePaths]).action(
    async (paths, options) =>
      (await import('../workflows/lint/command.js')).lintCommand(paths, options, signal).then(print),
  );

  add('build', 'build a kernel and print the path of its image', [
    ...kernelFlags(),
    single('--save <file>', 'also write the kernel to one file, which --kernel takes on any host'),
  ]).action(async (options) => (await import('../workflows/build.js')).buildCommand(options, printData, signal));

  add('matrix', "print kernrig.yaml's matrix as a workflow takes it, with its kernels pinned", shared.matrix).action(
    async (options) =>
      printData(JSON.stringify(await (await import('../workflows/matrix.js')).matrixJobs(options, signal))),
  );

  add('report', 'merge, compare or render stored results', shared.report).action((given: string[], options) => {
    const paths = given.length > 0 ? given : ['.kernrig/results/latest'];
    return recorded({ ...options, inputs: [...paths, ...(options.base ?? [])] }, async (caller) =>
      (await import('../workflows/report.js')).reportCommand(paths, options, caller),
    );
  });

  add('doctor', 'check the host, and give the fix for each gap', [
    configFlag,
    new Option('--install', "install what is missing, on a host with apt, and set up the build's sandbox"),
    single('--arch <name>', 'check what this architecture takes (default: x86_64)'),
    single('--target <name>', 'also check this runner of kernrig.yaml'),
  ]).action(async (options) =>
    exitWith(await (await import('../workflows/doctor.js')).doctorCommand(options, print, signal)),
  );

  const cache = add('cache', 'list, prune or cap the cache');
  cache
    .command('list', { isDefault: true })
    .description('list what the cache holds')
    .action(async () => (await import('./cache.js')).printCache());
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
  declare(cache.command('key'), [...machineFlags({ cells: true }), ...userlandFlags, ...selectionFlags, suitePaths])
    .description('print a name for the kernels that a run needs, and then their folders; builds nothing')
    .option('--matrix', "for every cell of kernrig.yaml's matrix")
    .option('--coverage', 'for a run that counts lines')
    .action(async (paths, options) => {
      const { kernelsOfSuites } = await import('../workflows/cache-key.js');
      const { key, folders } = await kernelsOfSuites(paths, options, signal);
      printData(key, ...folders);
    });
  return program;
}
