import { availableParallelism, cpus } from 'node:os';
import { Argument, Command } from 'commander';
import { textTable } from '../../harness/base/text-table.js';
import { runProgram } from '../../harness/workflows/setup/entry-point.js';
import { openWorkspace } from '../../harness/workflows/setup/workspace.js';
import { edits, wholeKernel } from './builds.js';
import { atScale, besideVirtme, onDebug } from './guests.js';
import type { Measurement } from './measurement.js';
import { sandboxCost } from './sandbox.js';
import { startUp } from './start-up.js';
import { WorkFolder } from './work-folder.js';

// `npm run bench [-- PART...]`. docs/performance.md has the method.

/** The parts run in this order, because the first builds the kernels that the others use. */
const parts = {
  kernel: wholeKernel,
  edits,
  virtme: besideVirtme,
  debug: onDebug,
  scale: atScale,
  start: startUp,
  sandbox: sandboxCost,
};

async function bench(asked: string[], signal: AbortSignal): Promise<void> {
  await using context = openWorkspace({}, signal);
  const folder = await WorkFolder.open(context);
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
      ...rows.map((it) => [it.work, it.ours, it.baseline, it.result, `${it.target}, ${it.met ? 'met' : 'missed'}`]),
    ];
    for (const line of textTable(table, { separator: ' | ' })) process.stdout.write(`| ${line} |\n`);
  }
}

await runProgram(process.argv, (signal) =>
  new Command('npm run bench --')
    .addArgument(new Argument('[part...]', 'what to measure (default: all)').choices(Object.keys(parts)))
    .exitOverride()
    .action((asked) => bench(asked, signal)),
);
