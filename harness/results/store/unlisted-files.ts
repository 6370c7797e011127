import { readWithin } from '../../host/within-folder.js';
import type { Results } from '../results.js';
import type { OwnFiles } from './own-files.js';

/** The files that can be recognised as kernrig's by their first lines. */
const signatures = {
  'junit.xml': /^<\?xml .*\n<testsuites name="kernrig"/,
  'report.html': /^<!doctype html>.*<title>kernrig: /s,
  'metrics.csv': /^"suite","test","cell","side","metric",/,
  'samples.csv': /^"suite","test","cell","side","metric",/,
};

/**
 * Works out from the results which files are kernrig's, in a folder with no manifest. Release 0.1.0 wrote no manifest,
 * and a copy that leaves out hidden files, such as a downloaded CI artifact, loses it.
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
  for (const [path, signature] of Object.entries(signatures)) {
    const content = (measured || !path.endsWith('.csv')) && readWithin(files.root, path);
    if (content && signature.test(content.toString('utf8', 0, 1024))) files.adopt(path, content);
  }
}
