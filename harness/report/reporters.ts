import type { Reporter, ReporterOptions } from '../results/reporter.js';

/** The values of `--reporter`. Each is imported on demand, so that `--help` can list the names and still start quickly. */
export const reporters = {
  pretty: async () => (await import('./terminal/pretty.js')).prettyReporter,
  tap: async () => (await import('./terminal/tap.js')).tapReporter,
  github: async () => (await import('./ci/github.js')).githubReporter,
} satisfies Record<string, () => Promise<(options: ReporterOptions) => Reporter>>;
