import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { displayPath } from '../../base/display-path.js';
import { UsageError } from '../../base/errors.js';
import { readIfThere } from '../../host/whole-file.js';
import type { Action, ExploreOptions } from '../../run/engine/action.js';
import type { SelectedTest } from '../../run/plan/job.js';
import { verbs } from '../../run/steps/verbs.js';
import type { Project } from '../../spec/project/project.js';
import { makefiles, mayHoldModules } from '../../spec/suite/module-folder.js';
import { canBeWorkdir } from '../../spec/suite/payload.js';
import { parseSuite, type Suite } from '../../spec/suite/suite.js';
import { Problems } from '../../spec/yaml/problems.js';
import type { TestOptions } from '../setup/options.js';
import { loadSuites, loadTests } from '../setup/suites.js';

/** Whether a path is a module's folder, rather than a suite or a folder of suites. */
function isModuleFolder(path: string): boolean {
  return statSync(path, { throwIfNoEntry: false })?.isDirectory() === true && mayHoldModules(path);
}

/** Whether the working folder's own Kbuild or Makefile lists modules. */
const buildsModulesHere = (): boolean =>
  makefiles.some((name) => /^\s*obj-(m\b|\$[({]CONFIG_)/m.test(readIfThere(name) ?? ''));

/**
 * The suite keys for a shell that has no suite. In a userland the shell starts in the module's folder. If the user named
 * none, the working folder's modules are built but not loaded, as its own scripts expect.
 */
function keysFor(folder: string | undefined, { userland, packages }: TestOptions): object {
  const inUserland = (userland ?? 'busybox') !== 'busybox' || packages !== undefined;
  if (folder !== undefined) return { modules: [resolve(folder)], workdir: inUserland ? resolve(folder) : undefined };
  if (inUserland && buildsModulesHere()) return { modules: [{ path: '.', load: false }], workdir: '.' };
  return userland === 'host' && canBeWorkdir(process.cwd()) ? { workdir: '.' } : {};
}

/** Creates a placeholder suite with some keys. */
function bareSuite(keys: object = {}): Suite<Action> {
  const text = JSON.stringify({ ...keys, tests: [{ name: 'shell', steps: [{ run: 'true' }] }] });
  const problems = new Problems();
  const suite = parseSuite(text, resolve('shell'), { verbs, profiles: [] }, problems);
  problems.check();
  return suite as Suite<Action>;
}

/** Creates a test with only the suite's `setup` for steps, and with only those settings that all the suite's tests share. */
function emptyTestOf(suite: Suite<Action>): SelectedTest {
  const { tests } = suite;
  const [first] = tests as [Suite<Action>['tests'][number]];
  const test = {
    ...(bareSuite().tests[0] as typeof first),
    at: { ...first.at, line: 1, column: 1 },
    steps: suite.setup ?? [],
    leaks: tests.every(({ leaks }) => leaks === first.leaks) ? first.leaks : ('auto' as const),
    findings: {
      expect: [],
      allow: first.findings.allow.filter((it) => tests.every((t) => t.findings.allow.includes(it))),
    },
    collect: first.collect?.filter((path) => tests.every(({ collect }) => collect?.includes(path))),
  };
  return { id: `${displayPath(suite.file)}#shell`, suite: { ...suite, kind: 'functional', tests: [test] }, test };
}

/** Picks the only test that matches `--grep`, or else the one with exactly that name. */
function onlyTest(matching: SelectedTest[], grep: string, order: string | undefined): SelectedTest {
  const exact = matching.filter(({ test }) => test.name === grep);
  const [selected, second] = exact.length === 1 ? exact : matching;
  if (!selected || second) {
    const names = matching.slice(0, 10).map(({ suite, test }) => `  ${suite.name} › ${test.name}`);
    throw new UsageError(
      [`a shell follows one test, and "${grep}" is in the names of ${matching.length}:`, ...names].join('\n'),
    );
  }
  if (order === undefined && selected.test.steps.some(({ action }) => action.explore ?? action.race))
    throw new UsageError(`"${selected.test.name}" runs once for each order of its steps; choose one with --order`);
  return selected;
}

/** Returns the test that `--grep` names, or else an empty test of the suite or module folder in `paths`. */
export async function chooseTest(
  paths: string[],
  project: Project,
  options: TestOptions,
): Promise<{ selected: SelectedTest; explore: ExploreOptions }> {
  const { grep, order } = options;
  if (paths.length > 1) throw new UsageError('name one suite or module folder, and put a command after "--"');
  if (grep !== undefined) {
    const { tests, explore } = await loadTests(paths, project, options);
    return { selected: onlyTest(tests, grep, order), explore };
  }
  if (order !== undefined) throw new UsageError('--order needs a test; choose one with --grep');
  const [path] = paths;
  const [suite, other] =
    path === undefined || isModuleFolder(path) ? [bareSuite(keysFor(path, options))] : loadSuites(paths, project);
  if (!suite || other) throw new UsageError(`${path} is not one suite; name its file, or a test with --grep`);
  return { selected: emptyTestOf(suite), explore: { seed: 0 } };
}
