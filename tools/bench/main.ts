import { availableParallelism, cpus } from 'node:os';
import { Argument, Command } from 'commander';
import { runProgram } from '../../harness/workflows/setup/entry-point.js';
import { openWorkspace } from '../../harness/workflows/setup/workspace.js';
import { edits, wholeKernel } from './builds.js';
import { atScale, besideVirtme, onDebug } from './guests.js';
import type { Row } from './row.js';
import { startUp } from './start-up.js';
import { Workshop } from './workshop.js';

// `npm run bench [-- PART...]`. docs/performance.md has the method.

/** In the order in which they run: the first leaves the kernels that the others use. */
const parts = { kernel: wholeKernel, edits, virtme: besideVirtme, debug: onDebug, scale: atScale, start: startUp };

const print = (...cells: string[]): void => void process.stdout.write(`| ${cells.join(' | ')} |\n`);

async function bench(asked: string[], signal: AbortSignal): Promise<void> {
  await using context = openWorkspace({}, signal);
  const workshop = await Workshop.open(context);
  const rows: Row[] = [];
  try {
    for (const [name, measure] of Object.entries(parts)) {
      if (asked.length > 0 && !asked.includes(name)) continue;
      context.progress.note(`measuring "${name}"; each side's times are in seconds`);
      rows.push(...(await measure(workshop)));
    }
  } finally {
    process.stdout.write(`${availableParallelism()} CPUs, ${cpus()[0]?.model}, Node ${process.version}\n\n`);
    print('Work', 'kernrig', 'Baseline', 'Result', 'Target');
    print(...Array(5).fill('---'));
    for (const { work, ours, baseline, result, target, met } of rows)
      print(work, ours, baseline, result, `${target}, ${met ? 'met' : 'missed'}`);
  }
}

await runProgram(process.argv, (signal) =>
  new Command('npm run bench --')
    .addArgument(new Argument('[part...]', 'what to measure (default: all)').choices(Object.keys(parts)))
    .exitOverride()
    .action((asked) => bench(asked, signal)),
);
