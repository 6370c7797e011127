import { readWithin } from '../../host/within-folder.js';
import type { Results } from '../results.js';
import type { OwnFiles } from './own-files.js';

/** The files that show by their first lines that they are kernrig's. */
const signs = {
  'junit.xml': /^<\?xml .*\n<testsuites name="kernrig"/,
  'report.html': /^<!doctype html>.*<title>kernrig: /s,
  'metrics.csv': /^"suite","test","cell","side","metric",/,
  'samples.csv': /^"suite","test","cell","side","metric",/,
};

/**
 * Finds kernrig's files in a folder that has no list of them, from the results that it holds. A copy that leaves out
 * hidden files, as the download of a CI artifact does, has no list, and neither has a folder of release 0.1.0.
 */
export function adoptUnlisted(files: OwnFiles, results?: Results): void {
  const { tests = [], changes, coverage, validation } = results ?? {};
  const measured = tests.some(({ metrics }) => metrics.length > 0);
  const named = [
    ...tests.flatMap(({ log = [], plots = [], collected = [] }) => [log, plots, collected].flat()),
    ...(validation?.patches.map(({ file }) => file) ?? []),
    ...(coverage ? [coverage.lcov] : []),
    ...(changes ? ['verdict.txt', 'verdict.md'] : []),
  ];
  for (const path of named) {
    const content = readWithin(files.root, path);
    if (content) files.adopt(path, content);
  }
  for (const [path, sign] of Object.entries(signs)) {
    const content = (measured || !path.endsWith('.csv')) && readWithin(files.root, path);
    if (content && sign.test(content.toString('utf8', 0, 1024))) files.adopt(path, content);
  }
}
