import { join } from 'node:path';
import { packageFile } from '../base/package-files.js';
import { folderWith, kernrig, withResults } from './cli.js';

/** Runs `kernrig check` on this project's kernel. `defects` has a line for each finding that failed a test. */
export async function runCheck(t, args, options = {}) {
  const out = join(folderWith(t), 'out');
  const words = ['check', ...args, '--config', packageFile('kernrig.yaml'), '--out', out];
  const run = await withResults(kernrig(words, options), out);
  const tests = run.results?.tests ?? [];
  const defects = tests
    .filter(({ status }) => status === 'fail')
    .flatMap(({ findings, message }) =>
      findings.length > 0 ? findings.map(({ kind, file, source }) => `${kind} ${file}: ${source}`) : [message],
    );
  return { ...run, tests, defects, notes: tests.flatMap(({ notes }) => notes).join('\n') };
}

/** Asserts that a run reports exactly these defects, each a kind and some text of its line, or of one of some lines. */
export function assertDefects(t, { defects }, expected) {
  const fits = (defect, [kind, ...sources]) =>
    new RegExp(`^(${kind}) `).test(defect) && sources.some((it) => defect.includes(it));
  const unexplained = [...defects];
  for (const row of expected) {
    const index = unexplained.findIndex((defect) => fits(defect, row));
    if (t.not(index, -1, row.join(' at '), { defects })) unexplained.splice(index, 1);
  }
  t.strictSame(unexplained, [], 'and nothing else');
}
