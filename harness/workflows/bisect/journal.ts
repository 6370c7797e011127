import { rmSync, statSync } from 'node:fs';
import { digest, digestFile } from '../../base/digest.js';
import { readJson, writeJson } from '../../build/cache/json-file.js';
import type { BuildContext } from '../../build/context.js';
import { scanFolder } from '../../build/modules/folder-content.js';
import { allSteps, expectedFilesOf } from '../../run/engine/action.js';
import type { SelectedTest } from '../../run/plan/job.js';
import type { CommitVerdict, Regression } from './strategy.js';

/** The state of a search. It is saved after each commit, and deleted when the search ends. */
export class Journal {
  regression?: Regression;
  /** In the order in which they were first judged. */
  readonly commits: Record<string, CommitVerdict>;

  constructor(private readonly file: string) {
    const saved = readJson<{ regression?: Regression; commits: Journal['commits'] }>(file);
    this.regression = saved?.regression;
    this.commits = Object.fromEntries(Object.entries(saved?.commits ?? {}).filter(([, { unlucky }]) => !unlucky));
  }

  save(): void {
    writeJson(this.file, { regression: this.regression, commits: this.commits });
  }

  discard(): void {
    rmSync(this.file, { force: true });
  }
}

const isFolder = (path: string): boolean => statSync(path).isDirectory();

/** A digest of all the tests' inputs, so that a search is not resumed after one of them was edited. */
export async function fingerprint(
  tests: readonly SelectedTest[],
  fromHistory: (module: string) => boolean,
  context: BuildContext,
): Promise<string> {
  const suites = [...new Set(tests.map(({ suite }) => suite))];
  const matchers = tests.flatMap(({ test }) => allSteps(test.steps)).flatMap(({ action }) => action.uses?.matchers);
  const files = [
    ...suites.flatMap(({ file, files, programs }) => [
      file,
      ...Object.values(files).filter((path) => !isFolder(path)),
      ...programs.flatMap(({ sources }) => sources),
    ]),
    ...matchers.flatMap((matcher) => matcher?.verify?.module ?? []),
    ...expectedFilesOf(tests.flatMap(({ test }) => test.steps)),
  ];
  const modules = suites.flatMap((suite) => suite.modules.map(({ path }) => path)).filter((path) => !fromHistory(path));
  const copied = suites.flatMap(({ files, workdir }) => [
    ...Object.values(files).filter(isFolder),
    ...(workdir ? [workdir] : []),
  ]);
  return digest(
    tests.map(({ id }) => id),
    [...new Set(files)].map(digestFile),
    await Promise.all([...new Set([...modules, ...copied])].map((path) => scanFolder(path, 'module', context))),
  );
}
