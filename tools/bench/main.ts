import { availableParallelism, cpus } from 'node:os';
import { Argument, Command } from 'commander';
import { textTable } from '../../harness/base/text-table.js';
import { runProgram } from '../../harness/workflows/setup/entry-point.js';
import { wholeNumber } from '../../harness/workflows/setup/flags.js';
import { openWorkspace } from '../../harness/workflows/setup/workspace.js';
import { edits, wholeKernel } from './builds.js';
import { dayAfter, firstFinding } from './first-day.js';
import { atScale, besideVirtme, onDebug, onHostFiles } from './guests.js';
import { besideLastRelease } from './last-release.js';
import { leafSubsystems } from './leaves.js';
import type { Measurement } from './measurement.js';
import { besideKcsan, besideStress } from './races.js';
import { sandboxCost } from './sandbox.js';
import { linesReached, smallDriver } from './search.js';
import { startUp } from './start-up.js';
import { type BenchOptions, WorkFolder } from './work-folder.js';

// `npm run bench [-- PART...]`. docs/performance.md has the method.

/** The parts run in this order, because the first builds the kernels that the others use. */
const parts = {
  kernel: wholeKernel,
  edits,
  first: firstFinding,
  day: dayAfter,
  leaf: leafSubsystems,
  virtme: besideVirtme,
  host: onHostFiles,
  release: besideLastRelease,
  debug: onDebug,
  scale: atScale,
  start: startUp,
  sandbox: sandboxCost,
  check: smallDriver,
  reach: linesReached,
  races: besideStress,
  kcsan: besideKcsan,
};

async function bench(asked: string[], options: BenchOptions, signal: AbortSignal): Promise<void> {
  await using context = openWorkspace({}, signal);
  const folder = new WorkFolder(context, options);
  const rows: Measurement[] = [];
  try {
    for (const [name, measure] of Object.entries(parts)) {
      if (asked.length > 0 && !asked.includes(name)) continue;
      context.progress.note(`measuring "${name}"; each side's times are in seconds`);
      rows.push(...(await measure(folder)));
    }
  } finally {
    process.stdout.write(`${availableParallelism()} CPUs, ${cpus()[0]?.model}, Node ${process.version}\n\n`);
    const table = [
      ['Work', 'kernrig', 'Baseline', 'Result', 'Target'],
      Array(5).fill('---'),
      ...rows.map((it) => [
        it.work,
        it.ours,
        it.baseline,
        it.result,
        it.target ? `${it.target}, ${it.met ? 'met' : 'missed'}` : '',
      ]),
    ];
    for (const line of textTable(table, { separator: ' | ' })) process.stdout.write(`| ${line} |\n`);
  }
}

await runProgram(process.argv, (signal) =>
  new Command('npm run bench --')
    .addArgument(new Argument('[part...]', 'what to measure (default: all)').choices(Object.keys(parts)))
    .addOption(wholeNumber('--rounds <count>', "how often each side is timed (default: the part's own)", 1, 100))
    .addOption(
      wholeNumber('--base <seconds>', 'the build time of the full base, for leaf (default: build it)', 1, 86_400),
    )
    .exitOverride()
    .action((asked, options) => bench(asked, options, signal)),
);
