import { relative, resolve } from 'node:path';
import { inert } from '../../base/printable.js';
import { explanation } from '../../results/explanation.js';
import { fullName } from '../../results/reporter.js';
import type { TestResult } from '../../results/results.js';
import { failed } from '../outcome.js';

interface Place {
  file: string;
  line: number;
}

const data = (text: string): string => inert(text).replace(/[%\n]/g, encodeURIComponent);
const property = (text: string): string => data(text).replace(/[:,]/g, encodeURIComponent);

/** The workflow command that marks a line. GitHub takes paths from the top of the repository. */
function annotation({ file, line }: Place, title: string, message: string): string {
  const path = relative(process.env.GITHUB_WORKSPACE ?? '.', resolve(file));
  const where = file === '' || path.startsWith('../') ? '' : `file=${property(path)},line=${line},`;
  return `::error ${where}title=${property(title)}::${data(message)}\n`;
}

/** The lines at fault: of C where a finding or a compiler names one, and of the spec where a step failed or nothing else is known. */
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

/** Returns what annotates a test. A line is marked once, as GitHub shows only the first ten of a step. */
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

/** Annotates a run with what cut it short. */
export function annotateRun(error: string): string {
  return annotateMistakes(error) || annotation({ file: '', line: 0 }, 'kernrig', error);
}

/** Annotates each line of a refusal that starts with its place in a file. */
function annotateMistakes(message: string): string {
  return [...message.matchAll(/^([^:\n]+):(\d+):(?:\d+:)? (.*)$/gm)]
    .map(([, file = '', line, why = '']) => annotation({ file, line: Number(line) }, 'kernrig', why))
    .join('');
}
