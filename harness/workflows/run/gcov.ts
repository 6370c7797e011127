import { copyFileSync, existsSync, realpathSync, writeFileSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { EnvironmentError, UsageError } from '../../base/errors.js';
import type { CoverageNotes } from '../../build/modules/coverage-notes.js';
import { attemptTool, type Toolchain } from '../../build/toolchain/toolchain.js';
import { scratchFolder } from '../../host/scratch.js';
import { type CoverageCounts, countsOf } from '../../results/store/lcov.js';

/** The .gcda data of one object file, which `runs` trials produced alike. It has no `data` if it was never loaded. */
export interface ObjectCounters {
  toolchain: Toolchain;
  notes: CoverageNotes;
  sourceDir: string;
  object: string;
  data?: Buffer;
  runs: number;
}

/** What `gcov --json-format` prints for one object. */
interface GcovReport {
  current_working_directory: string;
  files: {
    file: string;
    lines: { line_number: number; count: number }[];
    functions: { name: string; start_line: number; execution_count: number }[];
  }[];
}

/** Returns the gcov that belongs to the compiler, because no other version can read its files. */
export function gcovOf({ compiler, description }: Toolchain): string {
  const gcov = compiler.replace(/g?cc(?=[^/]*$)/, 'gcov');
  if (gcov === compiler || /clang/.test(description))
    throw new UsageError(`--coverage needs gcc, and the toolchain is ${description}`);
  return gcov;
}

/** Runs gcov on an object's counters, and adds the counts for the source files in the module's folder. */
export async function addCounters(
  counts: CoverageCounts,
  counters: ObjectCounters,
  signal: AbortSignal,
): Promise<void> {
  const { toolchain, notes, sourceDir, object, data, runs } = counters;
  await using scratch = await scratchFolder();
  copyFileSync(join(notes.folder, `${object}.gcno`), join(scratch.path, 'object.gcno'));
  if (data) writeFileSync(join(scratch.path, 'object.gcda'), data);
  const args = ['--json-format', '--stdout', 'object.gcno'];
  const options = { cwd: scratch.path, reads: [scratch.path], signal };
  const { exitCode, stdout, stderr } = await attemptTool(toolchain, gcovOf(toolchain), args, options);
  // If the .gcda does not match the .gcno, gcov only warns and reports zero counts.
  if (exitCode !== 0 || /mismatch|corrupt|not a gcov|version /.test(stderr))
    throw new EnvironmentError(`gcov cannot read the counters of ${object}.o: ${stderr.trim()}`);

  const report: GcovReport = JSON.parse(stdout);
  for (const { file, lines, functions } of report.files) {
    const compiled = resolve(report.current_working_directory, file);
    const inner = relative(notes.compiledIn, existsSync(compiled) ? realpathSync(compiled) : compiled);
    const path = join(sourceDir, inner);
    // Skip the kernel's headers and generated files.
    if (inner.startsWith('../') || !existsSync(path) || lines.length === 0) continue;
    const known = countsOf(counts, path);
    for (const { line_number: line, count } of lines)
      known.lines.set(line, (known.lines.get(line) ?? 0) + count * runs);
    for (const { name, start_line: line, execution_count: count } of functions)
      known.functions.set(name, { line, count: (known.functions.get(name)?.count ?? 0) + count * runs });
  }
}
