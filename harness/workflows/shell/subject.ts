import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { displayPath } from '../../base/display-path.js';
import { UsageError } from '../../base/errors.js';
import type { Action } from '../../run/engine/action.js';
import type { SelectedTest } from '../../run/plan/job.js';
import { verbs } from '../../run/steps/verbs.js';
import { mayHoldModules } from '../../spec/suite/module-folder.js';
import { parseSuite, type Suite } from '../../spec/suite/suite.js';
import { Problems } from '../../spec/yaml/problems.js';

/** Whether a path is a module's folder, rather than a suite or a folder of suites. */
export function isModuleFolder(path: string): boolean {
  return statSync(path, { throwIfNoEntry: false })?.isDirectory() === true && mayHoldModules(path);
}

/** A suite with nothing in it, or with the modules of one folder. */
export function bareSuite(folder?: string): Suite<Action> {
  const text = JSON.stringify({
    modules: folder === undefined ? undefined : [resolve(folder)],
    tests: [{ name: 'shell', steps: [{ run: 'true' }] }],
  });
  const problems = new Problems();
  const suite = parseSuite(text, resolve('shell'), { verbs, profiles: [] }, problems);
  problems.check();
  return suite as Suite<Action>;
}

/** A test of a suite that has no steps, and of the suite's tests only what they all share. */
export function emptyTestOf(suite: Suite<Action>): SelectedTest {
  const { tests } = suite;
  const [first] = tests as [Suite<Action>['tests'][number]];
  const test = {
    ...(bareSuite().tests[0] as typeof first),
    at: { ...first.at, line: 1, column: 1 },
    steps: [],
    leaks: tests.every(({ leaks }) => leaks === first.leaks) ? first.leaks : ('auto' as const),
    findings: {
      expect: [],
      allow: first.findings.allow.filter((it) => tests.every((t) => t.findings.allow.includes(it))),
    },
    collect: first.collect?.filter((path) => tests.every(({ collect }) => collect?.includes(path))),
  };
  return { id: `${displayPath(suite.file)}#shell`, suite: { ...suite, kind: 'functional', tests: [test] }, test };
}

/** The one test that `--grep` means: the only match, or the one of exactly that name. */
export function onlyTest(matching: SelectedTest[], grep: string, order: string | undefined): SelectedTest {
  const exact = matching.filter(({ test }) => test.name === grep);
  const [selected, rival] = exact.length === 1 ? exact : matching;
  if (!selected || rival) {
    const names = matching.slice(0, 10).map(({ suite, test }) => `  ${suite.name} › ${test.name}`);
    throw new UsageError(
      [`a shell follows one test, and "${grep}" is in the names of ${matching.length}:`, ...names].join('\n'),
    );
  }
  if (order === undefined && selected.test.steps.some(({ action }) => action.explore))
    throw new UsageError(`"${selected.test.name}" runs once for each order of its steps; choose one with --order`);
  return selected;
}
