import { appendFileSync } from 'node:fs';
import { asBlamed } from '../../results/compare/blamed.js';
import type { Reporter, ReporterOptions } from '../../results/reporter.js';
import type { Results, TestResult } from '../../results/results.js';
import { hasSides } from '../outcome.js';
import { prettyReporter } from '../terminal/pretty.js';
import { annotateRun, annotator } from './annotations.js';
import { renderJobSummary } from './job-summary.js';

/** The pretty report, with workflow commands that annotate the lines at fault; and the job's summary, within a job. */
export function githubReporter(options: ReporterOptions): Reporter {
  const pretty = prettyReporter(options);
  const annotate = annotator();
  return {
    test(result: TestResult): void {
      pretty.test(result);
      if (!result.side) options.write(annotate(result));
    },
    end(results: Results): void {
      if (hasSides(results)) options.write(asBlamed(results).tests.map(annotate).join(''));
      if (results.error) options.write(annotateRun(results.error));
      pretty.end(results);
      const { GITHUB_STEP_SUMMARY } = process.env;
      if (GITHUB_STEP_SUMMARY) appendFileSync(GITHUB_STEP_SUMMARY, renderJobSummary(results));
    },
  };
}
