import { packageFile } from '../base/package-files.js';
import { runSuite } from './cli.js';

/** Runs tests of the litter module on the debug kernel, with no key that asks for a check. Each is `[name, words, more]`. */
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

/** A test's findings as `kind: the function on the line at fault`, sorted. */
export function placesOf({ findings }) {
  return findings.map(({ kind, source = '' }) => `${kind}: ${source.match(/(?!WARN_ON)\b\w+(?=\()/)?.[0]}`).sort();
}
