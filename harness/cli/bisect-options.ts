import { type Command, InvalidArgumentError, Option } from 'commander';
import { addRunOptions, collect, once, type RunOptions, wholeNumber } from './options.js';

export interface BisectOptions extends RunOptions {
  good: string;
  bad: string;
  suite?: string[];
  module?: string;
  finding?: string;
  metric?: string;
  repeat?: number;
}

function someText(text: string, earlier: string | undefined): string {
  if (text.trim() === '') throw new InvalidArgumentError('It is empty.');
  return once(text, earlier);
}

/** Those of `run`, and what to search. */
export function addBisectOptions(command: Command): Command {
  return addRunOptions(
    command
      .requiredOption('--good <commit>', 'a commit that does not have the fault', someText)
      .requiredOption('--bad <commit>', 'a later one that does', someText)
      .option('--suite <path>', 'a suite file or folder; may be repeated (default: suites/)', collect)
      .option('--module <dir>', "search this module's history, rather than the kernel's", someText)
      .option('--finding <text>', 'look only for findings whose title contains this', someText)
      .addOption(
        new Option('--metric <name>', 'look for the change of a metric, such as "switch tasks=2"')
          .argParser(someText)
          .conflicts('finding'),
      )
      .option('--repeat <n>', 'runs at each commit (default: by how often the bad end fails)', wholeNumber(1, 10_000)),
  );
}
