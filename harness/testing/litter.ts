import { packageFile } from '../base/package-files.js';
import { runSuite } from './cli.js';

/** Runs tests of the litter module on the debug kernel with the default checks. A test is `[name, words, options]`. */
export function runLitter(t, tests) {
  const entries = tests.map(([name, words, { tidy = 0, afterwards = 'true', ...keys } = {}]) => ({
    name,
    ...keys,
    steps: [
      { load: { module: 'litter', params: { tidy } } },
      { run: `for word in ${words}; do echo $word >/sys/module/litter/parameters/make; done; ${afterwards}` },
    ],
  }));
  const modules = [{ path: packageFile('harness/testing/litter'), load: false }];
  return runSuite(t, JSON.stringify({ profile: 'debug', modules, tests: entries }));
}

/** Formats a test's findings as `KIND: FUNCTION`, sorted. The function is the one that the faulty line calls. */
export function placesOf({ findings }) {
  return findings.map(({ kind, source = '' }) => `${kind}: ${source.match(/(?!WARN_ON)\b\w+(?=\()/)?.[0]}`).sort();
}
