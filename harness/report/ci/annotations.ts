import { relative, resolve } from 'node:path';
import { printableInCi } from '../../base/printable.js';
import { explanation } from '../../results/explanation.js';
import { fullName } from '../../results/reporter.js';
import type { TestResult } from '../../results/results.js';
import { failed } from '../summary.js';

interface Place {
  file: string;
  line: number;
}

const data = (text: string): string => printableInCi(text).replace(/[%\n]/g, encodeURIComponent);
const property = (text: string): string => data(text).replace(/[:,]/g, encodeURIComponent);

/** The workflow command that annotates a line. GitHub wants paths relative to the repository's root. */
function annotation({ file, line }: Place, title: string, message: string): string {
  const path = relative(process.env.GITHUB_WORKSPACE ?? '.', resolve(file));
  const where = file === '' || path.startsWith('../') ? '' : `file=${property(path)},line=${line},`;
  return `::error ${where}title=${property(title)}::${data(message)}\n`;
}

/**
 * The lines to annotate: the C lines that a finding or the compiler names, and the failed step in the spec. If neither
 * is known, the test's own line is used.
 */
function placesAtFault(test: TestResult): Place[] {
  const found = test.findings.flatMap(({ excused, path, line }) =>
    !excused && path && line ? { file: path, line } : [],
  );
  const { failures = [] } = test;
  const compiled = failures.find(({ source }) => source)?.source;
  const inC = compiled === undefined || compiled.file.startsWith('/') ? found : [compiled];
  const step = failures.find((it) => it.step?.file === test.file)?.step?.line;
  return step === undefined && inC.length > 0 ? inC : [...inC, { file: test.file, line: step ?? test.line }];
}

/**
 * Returns a function that annotates a test. It marks each line once, since GitHub shows only ten annotations for a
 * step.
 */
export function annotator(): (test: TestResult) => string {
  const marked = new Set<string>();
  const isNew = ({ file, line }: Place, test: TestResult): boolean => {
    const key = JSON.stringify([file, line, file === test.file && test.id]);
    return !marked.has(key) && Boolean(marked.add(key));
  };
  return (test) =>
    (failed(test) ? placesAtFault(test) : [])
      .filter((place) => isNew(place, test))
      .map((place) => annotation(place, fullName(test), explanation(test).join('\n')))
      .join('');
}

/** Annotates each line of an error message that starts with `file:line:`, or else the run as a whole. */
export function annotateRun(error: string): string {
  const placed = [...error.matchAll(/^([^:\n]+):(\d+):(?:\d+:)? (.*)$/gm)].map(([, file = '', line, why = '']) =>
    annotation({ file, line: Number(line) }, 'kernrig', why),
  );
  return placed.join('') || annotation({ file: '', line: 0 }, 'kernrig', error);
}
