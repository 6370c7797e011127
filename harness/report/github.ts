import type { TestResult } from '../run/results.js';
import { explanation } from './explanation.js';
import { prettyReporter } from './pretty.js';
import { inert } from './printable.js';
import { fullName, type Reporter, type ReporterOptions } from './reporter.js';

const data = (text: string): string => inert(text).replace(/[%\n]/g, encodeURIComponent);
const property = (text: string): string => data(text).replace(/[:,]/g, encodeURIComponent);

/** The pretty report, with a workflow command that annotates each failed test in its spec. */
export function githubReporter(options: ReporterOptions): Reporter {
  const pretty = prettyReporter(options);
  return {
    test(result: TestResult): void {
      pretty.test(result);
      if (result.status === 'pass' || result.status === 'skip') return;
      const where = `file=${property(result.file)},line=${result.line},title=${property(fullName(result))}`;
      options.write(`::error ${where}::${data(explanation(result).join('\n'))}\n`);
    },
    end: pretty.end,
  };
}
