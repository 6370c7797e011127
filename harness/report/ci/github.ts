import { appendFileSync } from 'node:fs';
import { collapseSides } from '../../results/compare/collapse-sides.js';
import type { Reporter, ReporterOptions } from '../../results/reporter.js';
import { hasSides, type Results, type TestResult } from '../../results/results.js';
import { prettyReporter } from '../terminal/pretty.js';
import { annotateRun, annotator } from './annotations.js';
import { renderJobSummary } from './job-summary.js';

/** The pretty report plus GitHub annotations. Inside a job, it also writes the job summary. */
export function githubReporter(options: ReporterOptions): Reporter {
  const pretty = prettyReporter(options);
  const annotate = annotator();
  return {
    test(result: TestResult): void {
      pretty.test(result);
      if (!result.side) options.write(annotate(result));
    },
    end(results: Results): void {
      if (hasSides(results)) options.write(collapseSides(results).tests.map(annotate).join(''));
      if (results.error) options.write(annotateRun(results.error));
      pretty.end(results);
      const { GITHUB_STEP_SUMMARY } = process.env;
      if (GITHUB_STEP_SUMMARY) appendFileSync(GITHUB_STEP_SUMMARY, renderJobSummary(results));
    },
  };
}
